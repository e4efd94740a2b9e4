#include "tuner/api/prepared_launch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "drivers/system/text.hpp"
#include "tuner/api/boundary.hpp"
#include "tuner/api/untyped.hpp"
#include "tuner/measure/loaded_kernel.hpp"

namespace launchtune {

using lt::cuda::api;
using lt::cuda::check;

namespace detail {

ContextRef ContextRef::of(Stream stream) {
  ContextRef place;
  const CUresult found = api().stream_context(stream, &place.context);
  const bool is_default = stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  check(found != CUDA_SUCCESS && is_default ? api().context_retain(&place.context, lt::cuda::device_at(0)) : found);
  check(api().context_id(place.context, &place.id));
  return place;
}

bool ContextRef::is_alive() const {
  unsigned long long present = 0;
  return api().context_id(context, &present) == CUDA_SUCCESS && present == id;
}

ScopedContext::ScopedContext(const ContextRef& place) {
  check(api().context_push(place.context));
  api().exchange_capture_mode(&mode_);
}

ScopedContext::~ScopedContext() {
  CUcontext left = nullptr;
  api().exchange_capture_mode(&mode_);
  api().context_pop(&left);
}

Module::Module(const ContextRef& place, const lt::Code& code) : place_(place) {
  const ScopedContext scoped(place_);
  module_ = std::make_unique<lt::cuda::Module>(code.output.cubin);
  function_ = module_->function(code.symbol);
  for (const lt::Type& constant : code.signature.constants) constants_.push_back(module_->variable(constant.symbol));
}

Module::~Module() {
  try {
    if (place_.is_alive()) {
      const ScopedContext scoped(place_);
      module_.reset();
    }
  } catch (const lt::Error&) {  // NOLINT(bugprone-empty-catch): the context is lost, and its modules with it
  }
  std::ignore = module_.release();
}

void Module::write(const std::vector<Patch>& constants) const {
  if (constants.empty()) return;
  const ScopedContext scoped(place_);
  const lt::cuda::Stream stream;
  for (const auto& [index, offset, bytes] : constants) {
    if (const std::size_t room = constants_.at(index).bytes; offset + bytes.size() > room) {
      lt::refuse({}, "constant {} holds {}, not {}", index + 1, lt::counted(room, "byte"), offset + bytes.size());
    }
    stream.copy(address_of(index) + offset, lt::cuda::span_of(bytes));
  }
  stream.synchronize();
}

void Module::allow(lt::Launch launch) {
  const ScopedContext scoped(place_);
  launch.shared_bytes = std::max(launch.shared_bytes, shared_bytes_);
  set_attributes(function_, launch);
  shared_bytes_ = launch.shared_bytes;
}

std::size_t constant_index(const lt::Spec& spec, std::string_view name) {
  std::vector<std::string> names;
  std::ranges::transform(spec.constants, std::back_inserter(names), &lt::Argument::name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) lt::refuse({spec.path}, "there is no constant '{}'{}", name, lt::did_you_mean(name, names));
  return static_cast<std::size_t>(found - names.begin());
}

void PreparedLaunch::start(Stream stream, void** values) const {
  for (const auto& [index, offset, bytes] : arguments)
    std::memcpy(static_cast<char*>(values[index]) + offset, bytes.data(), bytes.size());
  if (launch.grid.volume() == 0) return;
  const bool is_rewritten =
      rewritten && guards_hold(rewritten->guards.data(), rewritten->guards.data() + rewritten->guards.size(), values);
  CUfunction function = (is_rewritten ? rewritten->module : module)->function();
  const lt::Launch& chosen = is_rewritten ? rewritten->launch : launch;
  const CUresult status = lt::start(function, chosen, stream, values);
  if (status != CUDA_ERROR_INVALID_CONTEXT && status != CUDA_ERROR_INVALID_HANDLE) return check(status);
  // The default stream is that of the current context. A new thread has none, and another GPU's may be current.
  const ScopedContext scoped(module->place());
  check(lt::start(function, chosen, stream, values));
}

void start_untyped(const Launch& launch, Stream stream, std::span<void* const> arguments) {
  const PreparedLaunch& prepared = Access::prepared_of(launch);
  prepared.types.check_count(arguments.size());
  if (prepared.arguments.empty()) return prepared.start(stream, const_cast<void**>(arguments.data()));
  std::vector<std::string> copies(arguments.size());
  std::vector<void*> values(arguments.size());
  for (std::size_t index = 0; index < arguments.size(); ++index)
    values[index] =
        copies[index].assign(static_cast<const char*>(arguments[index]), prepared.types.bytes_of(index)).data();
  prepared.start(stream, values.data());
}

}  // namespace detail

void Launch::start(Stream stream, std::span<const detail::Type> types, void** values) const {
  detail::guarded([&] {
    prepared_->types.check(types);
    prepared_->start(stream, values);
  });
}

Match Launch::match() const { return prepared_->match; }

const Config& Launch::config() const { return prepared_->config; }

std::size_t Launch::count(std::string_view buffer) const {
  return detail::guarded([&] {
    std::vector<std::string> names;
    for (const auto& [name, argument] : all_arguments(*prepared_->spec)) {
      if (!argument->count) continue;
      if (name == buffer)
        return static_cast<std::size_t>(std::max<std::int64_t>(argument->count->integer(prepared_->scope), 0));
      names.push_back(name);
    }
    lt::refuse({prepared_->spec->path}, "no buffer '{}' has a count{}", buffer, lt::did_you_mean(buffer, names));
  });
}

void* Launch::address(std::string_view constant) const {
  const std::size_t index = detail::guarded([&] { return detail::constant_index(*prepared_->spec, constant); });
  return std::bit_cast<void*>(prepared_->module->address_of(index));
}

}  // namespace launchtune
