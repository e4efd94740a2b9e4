#include "drivers/cupti.hpp"

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <algorithm>

#include "drivers/shared_library.hpp"
#include "drivers/toolkit.hpp"

// Calls a CUPTI function with a struct of the given members, and gives that struct back.
#define LT_CUPTI(function, Params, ...) \
  call<decltype(function)>(#function, Params{.structSize = Params##_STRUCT_SIZE, __VA_ARGS__})

namespace lt::cuda {
namespace {

const SharedLibrary& library() {
  static const SharedLibrary cupti = [] {
    try {
      // CUPTI asks the loader for this by name, and the loader does not look beside CUPTI.
      const SharedLibrary metrics("libnvperf_host.so", toolkit_library_folders());
      return SharedLibrary(fmt::format("libcupti.so.{}", CUDA_VERSION / 1000), toolkit_library_folders());
    } catch (const Error& error) {
      fail(Cause::failed, "CUPTI is not installed ({}); install it, or add its folder to LD_LIBRARY_PATH",
           error.what());
    }
  }();
  return cupti;
}

template <class Function, class Params>
Params call(const char* name, Params params) {
  const CUptiResult result = library().find<Function>(name)(&params);
  if (result == CUPTI_SUCCESS) return params;
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
    fail(Cause::failed,
         "the driver lets only administrators read counters; run as root, or load the nvidia module with "
         "NVreg_RestrictProfilingToAdminUsers=0");
  }
  const char* text = "an unknown error";
  library().find<decltype(cuptiGetResultString)>("cuptiGetResultString")(result, &text);
  fail(Cause::failed, "{} gave {}; this machine may not expose counters, or another profiler holds them", name, text);
}

std::vector<std::uint8_t> available_counters(CUcontext context) {
  std::vector<std::uint8_t> image(
      LT_CUPTI(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params, .ctx = context)
          .counterAvailabilityImageSize);
  LT_CUPTI(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params, .ctx = context,
           .counterAvailabilityImageSize = image.size(), .pCounterAvailabilityImage = image.data());
  return image;
}

// For deleters, which have nobody to tell.
void ignoring_errors(const auto& action) noexcept {
  try {
    action();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the error that led here is already on its way
  }
}

std::shared_ptr<CUpti_Profiler_Host_Object> open_host(const Context& context) {
  LT_CUPTI(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params);
  const char* chip = LT_CUPTI(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                              .deviceIndex = static_cast<std::size_t>(context.device()))
                         .pChipName;
  std::vector<std::uint8_t> available = available_counters(context.get());
  const auto opened = LT_CUPTI(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                               .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip,
                               .pCounterAvailabilityImage = available.data());
  // The host object goes on reading the image, so the deleter keeps it.
  return {opened.pHostObject, [image = std::move(available)](CUpti_Profiler_Host_Object* host) {
            ignoring_errors([&] {
              LT_CUPTI(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = host);
            });
          }};
}

std::shared_ptr<CUpti_RangeProfiler_Object> enable(CUcontext context) {
  const auto enabled = LT_CUPTI(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, .ctx = context);
  return {enabled.pRangeProfilerObject, [](CUpti_RangeProfiler_Object* profiler) {
            ignoring_errors([&] {
              LT_CUPTI(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params, .pRangeProfilerObject = profiler);
            });
          }};
}

}  // namespace

Profiler::Profiler(const Context& context, std::vector<std::string> metrics)
    : context_(context.get()), metrics_(std::move(metrics)), host_(open_host(context)) {
  // One at a time, since one bad name fails a whole batch without saying which.
  for (const char* name : names()) {
    try {
      LT_CUPTI(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
               .pHostObject = host_.get(), .ppMetricNames = &name, .numMetrics = 1);
    } catch (const Error&) {
      fail(Cause::failed, "this GPU has no metric '{}'", name);
    }
  }
  config_.resize(LT_CUPTI(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params,
                          .pHostObject = host_.get())
                     .configImageSize);
  LT_CUPTI(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params, .pHostObject = host_.get(),
           .configImageSize = config_.size(), .pConfigImage = config_.data());
}

std::vector<const char*> Profiler::names() const {
  std::vector<const char*> pointers(metrics_.size());
  std::ranges::transform(metrics_, pointers.begin(), &std::string::c_str);
  return pointers;
}

std::vector<double> Profiler::read(const std::function<void()>& launch) const {
  std::vector<const char*> wanted = names();
  const auto enabled = enable(context_);
  CUpti_RangeProfiler_Object* const profiler = enabled.get();
  std::vector<std::uint8_t> data(LT_CUPTI(cuptiRangeProfilerGetCounterDataSize,
                                          CUpti_RangeProfiler_GetCounterDataSize_Params,
                                          .pRangeProfilerObject = profiler, .pMetricNames = wanted.data(),
                                          .numMetrics = wanted.size(), .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1)
                                     .counterDataSize);
  LT_CUPTI(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
           .pRangeProfilerObject = profiler, .counterDataSize = data.size(), .pCounterData = data.data());
  LT_CUPTI(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params, .pRangeProfilerObject = profiler,
           .configSize = config_.size(), .pConfig = config_.data(), .counterDataImageSize = data.size(),
           .pCounterDataImage = data.data(), .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay,
           .maxRangesPerPass = 1, .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);

  LT_CUPTI(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params, .pRangeProfilerObject = profiler);
  launch();
  LT_CUPTI(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params, .pRangeProfilerObject = profiler);
  LT_CUPTI(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params, .pRangeProfilerObject = profiler);

  std::vector<double> values(wanted.size());
  LT_CUPTI(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
           .pHostObject = host_.get(), .pCounterDataImage = data.data(), .counterDataImageSize = data.size(),
           .rangeIndex = 0, .ppMetricNames = wanted.data(), .numMetrics = wanted.size(),
           .pMetricValues = values.data());
  return values;
}

}  // namespace lt::cuda
