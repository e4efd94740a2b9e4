#include "tests/fuzz/targets.hpp"

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/cuda/cubin.hpp"
#include "drivers/system/text.hpp"
#include "tuner/compile/code.hpp"
#include "tuner/compile/job.hpp"
#include "tuner/compile/variable_use.hpp"
#include "tuner/formats/interchange/results_export.hpp"
#include "tuner/formats/interchange/results_import.hpp"
#include "tuner/formats/journal_file.hpp"
#include "tuner/formats/npy.hpp"
#include "tuner/formats/recording_csv.hpp"
#include "tuner/formats/result_file.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/init/init.hpp"
#include "tuner/init/source_hints.hpp"
#include "tuner/model/spec/problem.hpp"
#include "tuner/plugin/plan/plan.hpp"
#include "tuner/ptx/rewrite/interleave.hpp"
#include "tuner/ptx/rewrite/rewrites.hpp"
#include "tuner/source/lookup.hpp"
#include "tuner/workers/messages.hpp"

namespace lt::testing {
namespace {

void insist(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

// What launchtune writes, it must read, and then write in the same way.
void insist_on_round_trip(const std::string& written, auto read_and_write) {
  try {
    insist(read_and_write(written) == written, "it changed when it was read and written again");
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("what was written cannot be read: {}", error.what()));
  }
}

void read_expression(std::string_view bytes) {
  const Expression expression{std::string(bytes)};
  insist_on_round_trip(expression.canonical_text(),
                       [](const std::string& text) { return Expression(text).canonical_text(); });
  const Bindings scope{{"n", {std::int64_t{1} << 40}}, {"x", {-2.5}}, {"on", {true}}, {"word", {std::string("half")}}};
  insist(!to_string(expression.evaluate(scope)).empty(), "a value has no text");
  expression.integer(scope);
}

void read_npy(std::string_view bytes) {
  const NpyArray array = parse_npy(bytes, "in.npy");
  insist(array.data.size() == static_cast<std::size_t>(array.count()) * bytes_of(array.scalar),
         "the data does not fit the shape");
  insist_on_round_trip(to_npy(array), [](const std::string& npy) { return to_npy(parse_npy(npy, "out.npy")); });
}

void read_name(const std::string& name) {
  for (const std::string& type : split_function(name).parameters.value_or(template_arguments(name))) {
    last_part(element_name(unqualified(usual_spelling(type))));
    points_to_const(type);
  }
}

void read_machine_code(std::string_view bytes) {
  for (const CubinKernel& kernel : read_cubin(bytes).kernels) read_name(demangle(kernel.symbol));
}

// PTX, a log of ptxas, or a name.
void read_compiler_text(std::string_view bytes) {
  use_in_ptx(bytes, "scale", "totals");
  is_initialised_in_ptx(bytes, "totals");
  spill_bytes_in(bytes, "scale");
  first_error(std::string(bytes));
  read_name(std::string(bytes));
}

using Message = std::variant<Request, Reply, Job, CompileOutput>;

void read_message(std::string_view bytes) {
  const auto message = wire::decode<Message>(bytes);
  insist_on_round_trip(wire::encode(message),
                       [](const std::string& sent) { return wire::encode(wire::decode<Message>(sent)); });
  if (const auto* measure = std::get_if<MeasureRequest>(std::get_if<Request>(&message))) {
    to_string(measure->candidate.config);
    for (const Buffer& buffer : measure->candidate.arguments.buffers) bytes_of(buffer.scalar);
  }
  if (const auto* measurement = std::get_if<Measurement>(std::get_if<Reply>(&message)))
    journal_line(Run{}, Entry{.trial = {.measurement = *measurement}});
}

std::vector<std::string> messages() {
  const Candidate candidate{
      .config = {.parameters = {{"tile", {List{{2.5}, {true}, {std::string("half")}}}}}, .carveout = 25},
      .launch = {.cluster = Dim3{2}},
      .arguments = {.buffers = {{.name = "y", .texture = Texture{}}}, .parameters = {{.pointers = {{}}}}}};
  std::vector<std::string> all;
  for (const Message& message : std::initializer_list<Message>{
           Request{Setup{.reference = candidate}}, Request{MeasureRequest{candidate}},
           Request{CountRequest{{candidate}, {"l2"}}}, Reply{Gpu{}}, Reply{Failure{}},
           Reply{std::vector<Metrics>{{{"ipc", 2}}}}, Reply{Reference{.warnings = {"slow"}}},
           Reply{Measurement{.samples_us = {1, 2}}}, Job{.request = {.files = {{"a.cu", "int a;"}}}},
           CompileOutput{.symbols = {"scale"}}})
    all.push_back(wire::encode(message));
  return all;
}

void look_for_clues(const Source& source, const KernelDeclaration& kernel) {
  signature_text(kernel);
  without_other_kernels(source, last_part(kernel.name));
  const draft::SourceHints hints(source, kernel);
  hints.indices();
  hints.launch_sites({});
  hints.launch_bound({});
  hints.template_arguments();
  hints.parameter_names(kernel.parameters.size());
  for (const DeclaredParameter& parameter : kernel.parameters) hints.members_of(element_name(parameter.type));
}

void read_cuda(std::string_view bytes) {
  // No #include may lead to this machine's files. A relative one finds nothing, since the folder does not exist.
  if (bytes.find("\"/") != std::string_view::npos || bytes.find("</") != std::string_view::npos) return;
  const Source source = read_source("/no such folder/main.cu", {}, {}, std::string(bytes));
  const Source device = without_host_code(source);
  insist(std::ranges::count(device.files[0].text, '\n') == std::ranges::count(source.files[0].text, '\n'),
         "lines have moved");
  device_code_hash(source);
  find_tunable_macros(source);
  find_constant_variables(source);
  find_mention(source, "N");
  find_fixed_namesakes(source, "n");
  storage_of(cxx::DeviceCode(source), "N");
  instantiate(device, macros_to_define(source, {{"N", "4"}, {"T", "float"}}), "");
  if (const auto kernels = find_kernels(source); !kernels.empty()) look_for_clues(source, kernels.back());
}

void read_spec_text(std::string_view bytes) {
  fingerprint(read_spec(parse_toml(bytes, "spec.toml"), "spec.toml"), "code");
}

void read_result(std::string_view bytes) {
  insist_on_round_trip(to_toml(parse_result(bytes, "in.toml")),
                       [](const std::string& text) { return to_toml(parse_result(text, "out.toml")); });
}

void export_journal(const Journal& journal) {
  const Journal runs = settled(journal);
  if (runs.empty()) return;  // which `export` refuses
  to_t4(runs);
  to_csv(runs);
}

void read_journal(std::string_view bytes) { export_journal(parse_journal(bytes, "in.jsonl")); }

void read_other_results(std::string_view bytes) { export_journal(import_results(JsonFile(bytes, "in.json")).journal); }

void read_csv(std::string_view bytes) { space_of(parse_recording_csv(bytes, "in.csv")); }

// Its folder has no cubins, so the seed names none.
void read_plan_text(std::string_view bytes) {
  static const TemporaryFolder folder;
  replace_file(folder.path() / plugin::plan_file_name, bytes, /*durable=*/false);
  plugin::Plan plan;
  add_to_plan(plan, plugin::read_plan(folder.path()));
  for (const plugin::Swap& swap : plan.swaps) join(swap.guards, "", plugin::guard_text);
}

std::string plan_without_cubins(const Path& sample) {
  plugin::Plan plan = plugin::read_plan(sample);
  for (plugin::Swap& swap : plan.swaps) swap.cubin.clear();
  const TemporaryFolder folder;
  write_plan(plan, folder.path());
  return read_file(folder.path() / plugin::plan_file_name);
}

void read_ptx(std::string_view bytes) {
  const ptx::Module module = ptx::parse(bytes);
  to_string(module);
  for (const ptx::Function& function : module.functions) {
    const ptx::KernelFlows flows(module, function);
    why_block_matters(flows);
    block_limits(flows);
    argument_use(flows, {{0}});
    const auto rewritten = [&](const auto& rewrite) {
      ptx::Function kernel = function;
      ptx::specialise_arguments(module, kernel, [](const ptx::ParameterSlot& slot, std::size_t) {
        return ptx::KnownBits{slot.parameter == 0 ? 15 : UINT64_MAX, 12};
      });
      rewrite(kernel);
      reduce_divisions(module, kernel);
    };
    const Launch launch{{8, 2}, {64}, 100};
    if (!reshape_error(flows) && !interleave_error(flows))
      rewritten(
          [&](ptx::Function& kernel) { reshape(module, kernel, {launch.grid, launch.block, {32}, false, 4, true}); });
    if (!merge_blocks_error(flows, launch.block))
      rewritten([&](ptx::Function& kernel) { merge_blocks(module, kernel, launch, 2); });
    if (!coarsen_blocks_error(flows))
      rewritten([&](ptx::Function& kernel) { coarsen_blocks(module, kernel, launch, 2); });
  }
}

constexpr const char* some_ptx = R"(.version 9.0
.global .align 4 .b8 totals[8] = {1, 2};
.visible .entry scale(.param .u64 y) {
  mov.u64 %rd1, totals;  // its address
  @%p1 st.global.u32 [%rd1+4], %r1;
}
.entry sum(.param .u64 x, .param .u32 n) {
  .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .pred %p<2>; .shared .b32 s[64];
  ld.param.u64 %rd1, [x]; ld.param.u32 %r1, [n]; mov.u32 %r2, %tid.x; mov.u32 %r3, s;
  mad.lo.s32 %r4, %r2, 4, %r3; mad.wide.u32 %rd2, %r2, 4, %rd1; ld.global.u32 %r5, [%rd2+16];
  st.shared.u32 [%r4], %r5; bar.sync 0;
AGAIN:
  div.s32 %r5, %r5, %r1; setp.gt.s32 %p1, %r5, 9; @%p1 bra AGAIN;
  { .reg .b32 t; mov.u32 t, %ctaid.x; st.global.u32 [%rd2], t; }
  ret;
})";

constexpr const char* some_log = R"(ptxas info    : Function properties for scale
    24 bytes stack frame, 20 bytes spill stores, 28 bytes spill loads
main.cu(3): error: identifier "n" is undefined)";

constexpr const char* some_cuda = R"(#include <cstdio>
#ifndef N
#define N 16u
#endif
#define KERNEL(name) __global__ void name##_k(int* y) { y[threadIdx.x] = N; }
KERNEL(fill)
namespace a { using T = float; struct B { int n : 3; }; struct V : B { T* p, q[2]; }; __constant__ T taps[N]; }
template <class U, int M = N / 2> __global__ void __launch_bounds__(N * 2) k(a::V v, const U* __restrict__ x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < v.n) v.p[i * M] = x[i];
}
int main() { dim3 block(N, 2); k<int, 4><<<1, block>>>({}, 0); puts(R"x(done)x"); })";

constexpr const char* some_cache = R"({"device_name": "GPU", "kernel_name": "k", "problem_size": [64, 1],
"tune_params_keys": ["block_size_x", "T"], "cache": {
"32,a": {"block_size_x": 32, "T": "a", "time": 2.0, "times": [4, 1], "J": NaN, "timestamp": "2024-02-28 23:59:59.5+00:00"},
"96,a": {"block_size_x": 96, "T": "a", "time": "CompilationFailedConfig"}}})";

}  // namespace

std::vector<FuzzTarget> fuzz_targets(const Path& checkout) {
  const auto file = [&](const char* name) { return read_file(checkout / name); };
  const std::string journal = file("tests/samples/journal_1.jsonl");
  return {
      {"expression",
       read_expression,
       {"ceil_div(n, 32) * 2**3 // 7 % 5 - (1 << 4 | ~0x1f & 3 ^ 1_000 >> 1)", "n if 1 < 2 <= n and not on else 1e3",
        "max([i * j for i in range(1, 9, 2) for j in list(range(3)) + [4] if i != j]) + min(1, 2)",
        R"(int(abs(x)) + floor(log2(n / 4)) + ceil(.5) or word + 'a\n' not in ["b", True])"}},
      {"npy", read_npy, {file("tests/samples/capture_1/weight.npy"), to_npy({Scalar::int16, {2, 1}, "abcd"})}},
      {"cubin",
       read_machine_code,
       {file("tests/samples/capture_1/kernel.cubin"), file("tests/drivers/cuda/old_abi.cubin")}},
      {"compiler_text", read_compiler_text, {some_ptx, some_log, "void a::k<B<int, 2>>(float const*, int (*) [4])"}},
      {"ptx", read_ptx, {some_ptx}},
      {"message", read_message, messages()},
      {"source",
       read_cuda,
       {some_cuda, file("tests/source/programs/macros.cu"), file("tests/source/programs/templates.cu"),
        file("tests/source/programs/classes.cu")}},
      {"spec", read_spec_text, {file("tests/samples/spec_1.toml"), file("configs/spmv.toml")}},
      {"result", read_result, {file("tests/samples/result_1.toml"), file("tests/samples/result_2.toml")}},
      {"journal", read_journal, {journal, file("tests/samples/journal_2.jsonl")}},
      {"other_results", read_other_results, {some_cache, to_t4(settled(parse_journal(journal, "in.jsonl")))}},
      {"plan", read_plan_text, {plan_without_cubins(checkout / "tests/samples/plan_1")}},
      {"csv", read_csv, {"a,b,status,time_ms\n1,\"[32, 4]\",ok,1.5\r\n0.5,\"x,\"\"y\",crashed,\n"}},
  };
}

}  // namespace lt::testing
