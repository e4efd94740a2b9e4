#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "tuner/api/boundary.hpp"
#include "tuner/api/untyped.hpp"
#include "tuner/api/workers.hpp"
#include "tuner/compile/default_code.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/measure/devices.hpp"
#include "tuner/source/declarations.hpp"

namespace launchtune::detail {
namespace {

lt::Device gpu_or_typical(int index) {
  try {
    return lt::query_device(index);
  } catch (const lt::Error& error) {
    if (error.cause() != lt::Cause::no_gpu) throw;
    return lt::typical_device(90);
  }
}

}  // namespace

std::vector<Parameter> parameters_of(const Spec& spec, int device) {
  const lt::Checkpoint never = [] {};
  const lt::Problem problem = load_problem(Access::spec_of(spec), {}, gpu_or_typical(device));
  lt::CompilePool pool(lt::usual_pool_options());
  lt::Compiler compiler = compiler_for(problem, pool, never);
  const lt::Signature signature =
      compile_default(problem, compiler.kernel_source(), code_from(compiler, problem, never)).code.signature;

  // Only the source has the names. A kernel that a macro declares is not found there.
  const std::string function = lt::split_function(problem.spec.kernel.name).name;
  std::vector<lt::KernelDeclaration> kernels = find_kernels(compiler.kernel_source().source);
  std::erase_if(kernels, [&](const lt::KernelDeclaration& kernel) {
    return kernel.name != function.substr(0, function.find('<')) ||
           kernel.parameters.size() != signature.parameters.size();
  });
  // Overloads may differ in their names, and another's would stand for the wrong argument.
  const bool has_names = !kernels.empty() && std::ranges::all_of(kernels, [&](const lt::KernelDeclaration& kernel) {
    constexpr auto name = &lt::DeclaredParameter::name;
    return std::ranges::equal(kernel.parameters, kernels.front().parameters, {}, name, name);
  });
  std::vector<Parameter> parameters;
  for (const lt::Type& type : signature.parameters) {
    const std::string name = has_names ? kernels.front().parameters[parameters.size()].name : "";
    parameters.push_back({name.empty() ? fmt::format("argument_{}", parameters.size() + 1) : name, type});
  }
  return parameters;
}

}  // namespace launchtune::detail
