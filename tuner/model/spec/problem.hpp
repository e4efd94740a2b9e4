#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "tuner/model/space/config.hpp"
#include "tuner/model/spec/guard.hpp"
#include "tuner/model/spec/spec.hpp"

namespace lt {

// What is known of an .npy file without holding its data.
struct DataFile {
  std::string path;
  Scalar scalar = Scalar::float32;
  std::int64_t count = 0;
  std::string hash;
};

// A program's own arguments, which take the place of those that the spec would make up.
struct LiveArguments;

// A spec at one set of sizes on one device: the thing that gets one winner.
struct Problem {
  Spec spec;
  Bindings sizes;
  Device device;
  std::map<std::string, DataFile> files;  // by the text that names each in the spec
  std::shared_ptr<const LiveArguments> live;
  Assumptions assumptions;  // of the launch that is being rewritten
};

// What every expression sees: the device's figures, the sizes, and the lengths of files.
Bindings scope_of(const Problem& problem);

// The same, with the config's parameters and block.
Bindings scope_of(const Problem& problem, const Config& config);

// Adds NAME_x, NAME_y and NAME_z.
void assign_shape(Bindings& scope, const std::string& name, const Dim3& shape);

Dim3 evaluate(const ShapeRule& rule, const Bindings& scope);

// Refuses a name that its expression cannot see, even in a branch that no config takes.
void check_names(const Spec& spec);

// The identifiers in `kernel.name`, after its first '<', that are in `scope` become their values.
std::string kernel_name_in(const std::string& name, const Bindings& scope);

// Whether `kernel.name` takes `parameter` as a template argument.
bool takes(const std::string& name, const std::string& parameter);

// The words that one of `kernel.options` comes to. Outside a macro's definition, "{name}" stands for that parameter.
std::vector<std::string> option_words_in(const std::string& option, const Bindings& parameters);

// Whether any of `kernel.options` takes the parameter.
bool is_in_options(const KernelRules& kernel, const std::string& parameter);

// Changes when a config would no longer mean the same launch of the same code. The lists to search, `where` and paths
// do not count, so adding a value or moving the project keeps results. It is stored, so it must never change.
std::string fingerprint(const Spec& spec, const std::string& device_code_hash);

}  // namespace lt
