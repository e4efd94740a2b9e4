#include "tuner/api/boundary.hpp"
#include "tuner/api/include/launchtune/launchtune.h"
#include "tuner/api/set_option.hpp"
#include "tuner/api/untyped.hpp"

// NOLINTBEGIN(readability-identifier-naming): C's names
struct launchtune_spec {
  launchtune::Spec inner;
};
struct launchtune_options {
  launchtune::Options inner;
};
struct launchtune_result {
  launchtune::Result inner;
  std::string summary = inner.summary();
  std::string json = inner.json();
};
struct launchtune_kernel {
  launchtune::Kernel inner;
};
struct launchtune_launch {
  launchtune::Launch inner;
};
// NOLINTEND(readability-identifier-naming)

namespace {

std::string& last_error() {
  thread_local std::string text;
  return text;
}

launchtune_status status_of(const auto& work) {
  try {
    launchtune::detail::guarded(work);
    return LAUNCHTUNE_OK;
  } catch (const launchtune::Error& error) {
    last_error() = error.what();
    return static_cast<launchtune_status>(error.cause());
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) lt::refuse({}, "'{}' is NULL", name);
  return pointer;
}
#define LT_REQUIRED(pointer) required(pointer, #pointer)

// After a failure the handle is NULL, so that the caller may free it either way.
template <class Handle>
launchtune_status create(Handle** handle, const auto& make) {
  return status_of([&] {
    *required(handle, "the last parameter") = nullptr;
    *handle = new Handle{make()};
  });
}

launchtune::Options options_or_default(const launchtune_options* options) {
  return options != nullptr ? options->inner : launchtune::Options();
}

launchtune::Sizes sizes_from(const launchtune_size* sizes, std::size_t count) {
  launchtune::Sizes all;
  for (const auto& [name, value] : std::span(count > 0 ? LT_REQUIRED(sizes) : sizes, count))
    all.emplace_back(LT_REQUIRED(name), value);
  return all;
}

std::span<void* const> arguments_from(void* const* arguments, std::size_t count) {
  const std::span all(count > 0 ? LT_REQUIRED(arguments) : arguments, count);
  for (void* const argument : all) required(argument, "an argument's address");
  return all;
}

launchtune_shape shape_from(const launchtune::Config& config) {
  const launchtune::Dim3& grid = config.grid;
  const launchtune::Dim3& block = config.block;
  return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, config.shared_bytes};
}

}  // namespace

const char* launchtune_last_error() { return last_error().c_str(); }

launchtune_status launchtune_spec_load(const char* path, launchtune_spec** spec) {
  return create(spec, [&] { return launchtune::Spec::load(LT_REQUIRED(path)); });
}

launchtune_status launchtune_spec_parse(const char* text, const char* source, launchtune_spec** spec) {
  return create(spec, [&] {
    return launchtune::Spec::parse(LT_REQUIRED(text),
                                   source != nullptr ? std::optional<std::string>(source) : std::nullopt);
  });
}

void launchtune_spec_free(launchtune_spec* spec) { delete spec; }

launchtune_status launchtune_options_create(launchtune_options** options) {
  return create(options, [] { return launchtune::Options(); });
}

launchtune_status launchtune_options_set(launchtune_options* options, const char* name, const char* value) {
  return status_of(
      [&] { launchtune::detail::set_option(LT_REQUIRED(options)->inner, LT_REQUIRED(name), LT_REQUIRED(value)); });
}

launchtune_status launchtune_options_set_cancel(launchtune_options* options, int (*cancelled)(void*), void* data) {
  return status_of(
      [&] { LT_REQUIRED(options)->inner.cancelled = [=] { return cancelled != nullptr && cancelled(data) != 0; }; });
}

void launchtune_options_free(launchtune_options* options) { delete options; }

launchtune_status launchtune_tune(const launchtune_spec* spec, const launchtune_options* options,
                                  launchtune_result** result) {
  return create(result, [&] { return tune(LT_REQUIRED(spec)->inner, options_or_default(options)); });
}

const char* launchtune_result_summary(const launchtune_result* result) {
  return result != nullptr ? result->summary.c_str() : "";
}

const char* launchtune_result_json(const launchtune_result* result) {
  return result != nullptr ? result->json.c_str() : "";
}

size_t launchtune_result_count(const launchtune_result* result) {
  return result != nullptr ? result->inner.best().size() : 0;
}

launchtune_status launchtune_result_best(const launchtune_result* result, size_t index, launchtune_shape* shape,
                                         double* time_us) {
  return status_of([&] {
    const std::vector<launchtune::Best>& best = LT_REQUIRED(result)->inner.best();
    if (index >= best.size()) lt::refuse({}, "there is no winner {}; the result has {}", index, best.size());
    if (shape != nullptr) *shape = shape_from(best[index].config);
    if (time_us != nullptr) *time_us = best[index].time_us;
  });
}

launchtune_status launchtune_result_save(const launchtune_result* result, const char* path) {
  return status_of([&] { LT_REQUIRED(result)->inner.save(LT_REQUIRED(path)); });
}

void launchtune_result_free(launchtune_result* result) { delete result; }

launchtune_status launchtune_kernel_create(const launchtune_spec* spec, const char* result_path,
                                           const launchtune_options* options, launchtune_kernel** kernel) {
  return create(kernel, [&] {
    return launchtune::Kernel(LT_REQUIRED(spec)->inner, LT_REQUIRED(result_path), options_or_default(options));
  });
}

launchtune_status launchtune_kernel_tune(launchtune_kernel* kernel, void* stream, const launchtune_size* sizes,
                                         size_t size_count, void* const* arguments, size_t argument_count,
                                         launchtune_result** result) {
  const auto tune = [&] {
    return launchtune::detail::tune_untyped(LT_REQUIRED(kernel)->inner, static_cast<launchtune::Stream>(stream),
                                            sizes_from(sizes, size_count), arguments_from(arguments, argument_count),
                                            {});
  };
  return result != nullptr ? create(result, tune) : status_of(tune);
}

launchtune_status launchtune_kernel_set_constant(launchtune_kernel* kernel, const char* name, const void* data,
                                                 size_t bytes) {
  return status_of([&] { LT_REQUIRED(kernel)->inner.set_constant(LT_REQUIRED(name), LT_REQUIRED(data), bytes); });
}

launchtune_status launchtune_kernel_select(const launchtune_kernel* kernel, const launchtune_size* sizes,
                                           size_t size_count, launchtune_launch** launch) {
  return create(launch, [&] { return LT_REQUIRED(kernel)->inner.select(sizes_from(sizes, size_count)); });
}

void launchtune_kernel_free(launchtune_kernel* kernel) { delete kernel; }

launchtune_status launchtune_launch_shape(const launchtune_launch* launch, launchtune_shape* shape) {
  return status_of([&] { *LT_REQUIRED(shape) = shape_from(LT_REQUIRED(launch)->inner.config()); });
}

launchtune_status launchtune_launch_start(const launchtune_launch* launch, void* stream, void* const* arguments,
                                          size_t argument_count) {
  return status_of([&] {
    launchtune::detail::start_untyped(LT_REQUIRED(launch)->inner, static_cast<launchtune::Stream>(stream),
                                      arguments_from(arguments, argument_count));
  });
}

void launchtune_launch_free(launchtune_launch* launch) { delete launch; }
