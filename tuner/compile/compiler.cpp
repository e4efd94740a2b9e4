#include "tuner/compile/compiler.hpp"

#include <algorithm>

#include "tuner/compile/kernel_source.hpp"
#include "tuner/ptx/rewrite/delay_blocks.hpp"

namespace lt {

namespace {

Traits traits_of(const Config& config) {
  Traits traits{"max_registers=" + to_string(knob_of(config, "max_registers"))};
  for (const auto& [name, value] : config.parameters) traits.push_back(name + "=" + to_string(value));
  return traits;
}

bool makes_same_jobs(const KernelSource& a, const KernelSource& b) {
  return a.method == b.method && a.macro_names == b.macro_names && a.spec.kernel.name == b.spec.kernel.name &&
         a.spec.kernel.options == b.spec.kernel.options &&
         std::ranges::equal(a.device_code.files, b.device_code.files, {}, &SourceFile::text, &SourceFile::text);
}

}  // namespace

Compiler::Compiler(const KernelSource& kernel_source, const Problem& problem, const Config& first, CompilePool& pool,
                   const Checkpoint& checkpoint)
    : pool_(pool) {
  start(kernel_source, problem, first, {});
  wait_for_method(checkpoint);
}

void Compiler::start(const KernelSource& kernel_source, const Problem& problem, const Config& first,
                     std::span<const Config> likely) {
  const std::string first_key = wire::encode(variant_of(kernel_source, problem, first));
  if (!first_compile_.valid() || first_key != first_key_ || !makes_same_jobs(kernel_source, *kernel_source_)) {
    forget_all();
    first_key_ = first_key;
    kernel_source_ = std::make_shared<const KernelSource>(kernel_source);
    first_compile_ = run_on(pool_, [usual = kernel_source_, problem, first](const CompilePool::Compile& compile) {
      return find_compile_method(*usual, problem, first, compile);
    });
  }
  recent_[first_key_];  // so that no likely config compiles it a second time
  pool_.submit_together([&] {
    for (const Config& config : likely) compile_ahead(problem, config);
  });
  recent_.erase(first_key_);
}

void Compiler::wait_for_method(const Checkpoint& checkpoint) {
  CompiledSource compiled = wait_for(std::exchange(first_compile_, {}), checkpoint);
  if (!makes_same_jobs(*kernel_source_, compiled.kernel_source)) forget_all();
  kernel_source_ = std::make_shared<const KernelSource>(std::move(compiled.kernel_source));
  recent_.emplace(first_key_, ready_future(std::move(compiled.code)));
}

// The pool may hold another Compiler's tasks, which one that has started none must not drop.
void Compiler::forget_all() {
  if (!recent_.empty()) abandon();
  recent_.clear();
}

FutureCode Compiler::compile(const Problem& problem, const Config& config, bool keep_ptx) {
  constexpr std::size_t most_recent = 4096;
  Variant variant = variant_of(*kernel_source_, problem, config);
  variant.keep_ptx = keep_ptx;
  const std::string key = wire::encode(variant);
  if (const auto found = recent_.find(key); found != recent_.end()) return found->second;

  if (recent_order_.size() == most_recent) {
    recent_.erase(recent_order_.front());
    recent_order_.pop_front();
  }
  recent_order_.push_back(key);
  return recent_[key] = run_on(
             pool_,
             [kernel_source = kernel_source_, variant](const CompilePool::Compile& compile) {
               return build(*kernel_source, variant, compile);
             },
             traits_of(config));
}

void Compiler::compile_ahead(const Problem& problem, const Config& config) {
  try {
    compile(problem, config);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

std::shared_future<std::string> Compiler::compile_with_delayed_blocks(const Problem& problem, const Config& config,
                                                                      std::uint64_t delay_ns) {
  Variant variant = variant_of(*kernel_source_, problem, config);
  variant.keep_ptx = true;
  return run_on(pool_, [kernel_source = kernel_source_, variant, delay_ns](const CompilePool::Compile& counted) {
    const auto compile = [&](Job job) {
      job.is_counted = false;
      return counted(job);
    };
    const Code code = build(*kernel_source, variant, compile);
    if (code.output.ptx.empty()) return std::string();
    ptx::Module module = ptx::parse(code.output.ptx);
    ptx::Function* kernel = module.find(code.symbol);
    if (kernel == nullptr) return std::string();
    ptx::delay_blocks(*kernel, delay_ns);
    // It is never timed, but its block must still fit an SM.
    std::vector<std::string> options{"-Xptxas=-O1",
                                     fmt::format("-Xptxas=--maxrregcount={}", std::max(code.resources.registers, 24))};
    std::ranges::copy_if(variant.options, std::back_inserter(options),
                         [](const std::string& option) { return option.starts_with("-Xptxas=-dlcm"); });
    return compile({Tool::nvjitlink,
                    {.arch = variant.arch,
                     .files = {{"delayed.ptx", to_string(without_other_kernels(std::move(module), code.symbol))}},
                     .options = options}})
        .cubin;
  });
}

std::shared_future<CompileOutput> Compiler::compile_other_kernels(const Problem& problem, const Config& config) {
  KernelSource whole = *kernel_source_;
  whole.device_code = *whole.with_other_kernels;
  Job job = bare_job(whole, variant_of(whole, problem, config));
  job.is_counted = false;
  return run_on(pool_, [job = std::move(job)](const CompilePool::Compile& compile) { return compile(job); });
}

void Compiler::abandon() {
  std::erase_if(recent_,
                [](const auto& entry) { return entry.second.wait_for(Seconds(0)) != std::future_status::ready; });
  pool_.drop_waiting_tasks();
}

std::string Compiler::variant_key(const Problem& problem, const Config& config) const {
  return wire::encode(variant_of(*kernel_source_, problem, config));
}

}  // namespace lt
