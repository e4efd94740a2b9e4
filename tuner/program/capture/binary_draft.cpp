#include <algorithm>
#include <charconv>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/cuda/fatbin.hpp"
#include "drivers/system/text.hpp"
#include "tuner/compile/binary.hpp"
#include "tuner/compile/compiler.hpp"
#include "tuner/plugin/messages/kernels.hpp"
#include "tuner/plugin/plan/plan.hpp"
#include "tuner/program/capture/capture_draft.hpp"
#include "tuner/ptx/analysis/flow.hpp"
#include "tuner/ptx/rewrite/share_variables.hpp"

// Drafts whose code comes out of the program.
namespace lt::plugin {
namespace {

using namespace draft;

Type opaque_type(const std::string& name, std::size_t bytes) {
  return {.name = name, .bytes = bytes, .element_bytes = bytes};
}

Type parameter_type(const std::string& spelling, const ArgumentBytes& value) {
  const std::size_t bytes = value.bytes.size();
  if (const std::optional<Type> spelled = spelled_type(spelling); spelled && spelled->bytes == bytes) return *spelled;
  const bool is_pointer = bytes == sizeof(std::uint64_t) && !value.pointers.empty();
  return is_pointer ? Type{.name = spelling, .bytes = bytes, .is_pointer = true} : opaque_type(spelling, bytes);
}

Variable variable_of(const Constant& constant, const Snapshot& snapshot) {
  Variable variable{name_of({constant.symbol}), opaque_type("", snapshot.regions[*constant.buffer].bytes)};
  variable.type.symbol = constant.symbol;
  return variable;
}

SpecDraft spec_of_binary(const Snapshot& snapshot, const Cubin& cubin) {
  const FunctionName function = split_function(demangle(snapshot.symbol));
  const auto is_namesake = [&](const CubinKernel& kernel) { return short_name(kernel.symbol) == function.name; };
  // A spec would take a template argument called block_x for its own.
  const bool is_plain = kernel_name_in(function.name, scope_of(Problem(), {})) == function.name;
  SpecDraft draft{.kernel = is_plain && std::ranges::count_if(cubin.kernels, is_namesake) == 1 ? function.name
                                                                                               : snapshot.symbol};

  std::vector<std::string> spellings = function.parameters.value_or(std::vector<std::string>());
  if (spellings.size() != snapshot.parameters.size()) spellings.assign(snapshot.parameters.size(), "");
  for (std::size_t index = 0; index < spellings.size(); ++index) {
    draft.arguments.push_back(
        {fmt::format("argument_{}", index + 1), parameter_type(spellings[index], snapshot.parameters[index])});
  }
  for (const Constant& constant : snapshot.constants) draft.constants.push_back(variable_of(constant, snapshot));

  return draft;
}

Cubin cubin_of(const Snapshot& snapshot, const CaptureFolder& folder) {
  return read_cubin(read_file(cubin_file(snapshot_folder(folder.exchange(), snapshot.match))));
}

int target_of(const std::string& ptx) {
  constexpr std::string_view start = ".target sm_";
  int arch = 0;
  if (const std::size_t at = ptx.find(start); at != std::string::npos)
    std::from_chars(&ptx[at + start.size()], ptx.data() + ptx.size(), arch);
  return arch;
}

// Those for the latest architecture that the GPU can take, as the driver would choose.
std::set<std::string> ptx_with(const std::string& symbol, int arch, const CaptureFolder& folder) {
  std::map<int, std::set<std::string>> by_target;
  std::error_code ignored;
  for (const Path& file : std::filesystem::recursive_directory_iterator(ptx_folder(folder.exchange()), ignored)) {
    std::string text = file.extension() == ".ptx" ? ptx_text_of(read_file(file)) : "";
    const int target = target_of(text);
    if (text.find(".entry " + symbol + "(") != std::string::npos && target <= arch)
      by_target[target].insert(std::move(text));
  }
  if (by_target.empty()) {
    throw UnusableCode(
        fmt::format("the program holds no PTX for it; build it with -arch={}, which embeds PTX", arch_name(arch)));
  }
  return by_target.rbegin()->second;
}

// Templates and JIT compilers put one name into many modules. Another of them may well give the same output on this
// data, so only the machine code can tell.
std::string program_ptx(const std::string& symbol, const Cubin& cubin, CompilePool& pool, const CaptureFolder& folder) {
  const std::set<std::string> texts = ptx_with(symbol, cubin.arch, folder);
  if (texts.size() == 1) return *texts.begin();
  const auto instructions_in = [&](const Cubin& each) {
    const auto kernel = std::ranges::find(each.kernels, symbol, &CubinKernel::symbol);
    return kernel != each.kernels.end() ? kernel->instructions_hash : "";
  };
  std::set<std::string> codes;
  for (const std::string& text : texts) {
    const Job job{best_assembler(),
                  {.arch = cubin.arch,
                   .files = {{"kernel.ptx", to_string(ptx::without_other_kernels(ptx::parse(text), symbol))}}}};
    const CompileOutput output = run_on(pool, [&](const CompilePool::Compile& compile) { return compile(job); }).get();
    if (*codes.insert(output.ok ? instructions_in(read_cubin(output.cubin)) : "").first == instructions_in(cubin))
      return text;
  }
  if (codes.size() == 1) return *texts.begin();
  throw UnusableCode(fmt::format("the program holds {} different kernels of that name as PTX", codes.size()));
}

// Where its name does not tell them. The PTX has no pointers, so a 64-bit integer may be a null pointer or a handle.
void take_number_types(const ptx::Function& kernel, SpecDraft& spec) {
  static const std::map<std::string_view, Scalar> scalars{
      {".u32 ", Scalar::int32}, {".u64 ", Scalar::uint64}, {".f32 ", Scalar::float32}, {".f64 ", Scalar::float64}};
  for (std::size_t index = 0; index < std::min(kernel.parameters.size(), spec.arguments.size()); ++index) {
    Type& type = spec.arguments[index].type;
    for (const auto& [word, scalar] : scalars) {
      const bool is_it = kernel.parameters[index].declaration.find(word) != std::string::npos;
      if (is_it && type.name.empty() && !type.is_pointer && type.bytes == bytes_of(scalar)) type.number = {scalar};
    }
  }
}

// The assembler drops the others. One that the kernel reaches only through a pointer is named by another's initialiser.
void keep_named_constants(const ptx::Module& module, const ptx::Function& kernel, SpecDraft& spec) {
  std::set<std::string_view> names;
  const ptx::KernelFlows flows(module, kernel);
  for (const ptx::Flow& flow : flows.functions) {
    for (const ptx::Name& name : flow.names()) names.insert(name.text);
  }
  for (const auto& [name, variable] : module.variables) {
    if (!names.contains(name)) continue;
    for (const std::string_view other : ptx::names_in(variable.declaration)) names.insert(other);
  }
  std::erase_if(spec.constants, [&](const Variable& constant) { return !names.contains(constant.type.symbol); });
}

}  // namespace

CaptureDraft draft_of_cubin(const Snapshot& snapshot, CaptureFolder& folder) {
  CaptureDraft draft{.snapshot = snapshot, .spec = spec_of_binary(snapshot, cubin_of(snapshot, folder))};
  draft.kernel = {{"source", in_quotes(program_cubin_name), "the program's own machine code"},
                  {"name", in_quotes(draft.spec.kernel)}};
  complete_draft(draft, folder);
  return draft;
}

CaptureDraft draft_of_ptx(const Snapshot& snapshot, const CaptureOptions& options, CompilePool& pool,
                          CaptureFolder& folder) {
  const std::string file = "kernel.ptx";
  const Cubin cubin = cubin_of(snapshot, folder);
  CaptureDraft draft{.snapshot = snapshot, .spec = spec_of_binary(snapshot, cubin), .code = CodeKind::ptx};
  try {
    const std::string text = program_ptx(snapshot.symbol, cubin, pool, folder);
    draft.code_hashes.push_back(ptx_hash(text));
    ptx::Module module = ptx::without_other_kernels(ptx::parse(text), snapshot.symbol);
    const ptx::Function* kernel = module.find(snapshot.symbol);
    if (kernel == nullptr) throw UnusableCode("the program's PTX only declares it");
    take_number_types(*kernel, draft.spec);
    keep_named_constants(module, *kernel, draft.spec);
    if (options.is_for_swap) ptx::share_variables(module, snapshot.symbol, variable_address_prefix);
    folder.write(file, to_string(module));
  } catch (const Error& error) {
    if (error.cause() != Cause::bad_input) throw;
    throw UnusableCode(fmt::format("the program's PTX cannot be used: {}", error.what()));
  }
  if (best_assembler() == Tool::ptxas) draft.compiler = CudaCompiler::nvcc;
  draft.kernel = {{"source", in_quotes(file), "the program's own PTX"}, {"name", in_quotes(draft.spec.kernel)}};
  complete_draft(draft, folder);
  return draft;
}

}  // namespace lt::plugin
