#pragma once

#include <memory>
#include <string>
#include <vector>

#include "drivers/cuda/handles.hpp"
#include "drivers/system/files.hpp"
#include "tuner/api/argument_types.hpp"
#include "tuner/compile/code.hpp"
#include "tuner/header/runtime/guards.hpp"
#include "tuner/model/spec/live_arguments.hpp"

// A config, loaded into one of the program's contexts.
namespace launchtune::detail {

// A context that the program owns. Its handle may come back after it is destroyed; its id never does.
struct ContextRef {
  // A thread that has not used CUDA yet has no context, and gets the one that the runtime would give it.
  static ContextRef of(Stream stream);
  bool is_alive() const;

  CUcontext context = nullptr;
  unsigned long long id = 0;
};

// Makes a context current for a while, without disturbing a capture that is under way.
class ScopedContext {
 public:
  explicit ScopedContext(const ContextRef& place);
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;
  ~ScopedContext();

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Bytes for an argument or a constant.
struct Patch {
  std::size_t index = 0;
  std::size_t offset = 0;
  std::string bytes;
};

class Module {
 public:
  Module(const ContextRef& place, const lt::Code& code);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  void write(const std::vector<Patch>& constants) const;
  // Shared memory is only ever allowed to grow, since launches at other sizes use the same function.
  void allow(lt::Launch launch);

  const ContextRef& place() const { return place_; }
  CUfunction function() const { return function_; }
  CUdeviceptr address_of(std::size_t constant) const { return constants_.at(constant).address; }

 private:
  ContextRef place_;
  std::unique_ptr<lt::cuda::Module> module_;
  CUfunction function_ = nullptr;
  std::vector<lt::cuda::Span> constants_;
  std::int64_t shared_bytes_ = 0;
};

// Runs in place of the plain code while its guards hold.
struct RewrittenLaunch {
  lt::Launch launch;
  std::vector<launchtune_runtime::Guard> guards;
  std::shared_ptr<const Module> module;
};

struct PreparedLaunch {
  // It writes to the arguments whose values follow the config.
  void start(Stream stream, void** values) const;

  std::shared_ptr<const lt::Spec> spec;
  lt::Bindings scope;
  Match match;
  Config config;
  lt::Launch launch;
  ArgumentTypes types;
  std::vector<Patch> arguments;
  std::shared_ptr<const Module> module;
  std::optional<RewrittenLaunch> rewritten;
};

// The place of a constant among the spec's. Refuses an unknown name.
std::size_t constant_index(const lt::Spec& spec, std::string_view name);

// Copies a program's arguments, and the memory that they point to, into files in `folder`. `default_candidate` is the
// default with the spec's own data, and tells where the pointers are and how far each reaches. The context must be
// current.
lt::LiveArguments copy_arguments(const lt::Spec& spec, const lt::Candidate& default_candidate,
                                 const lt::Signature& signature, void* const* values,
                                 const std::map<std::size_t, std::string>& constants,
                                 const std::map<std::size_t, std::string>& expected, const lt::Path& folder);

}  // namespace launchtune::detail
