#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tuner/model/signature.hpp"
#include "tuner/model/value.hpp"
#include "tuner/run/draft.hpp"
#include "tuner/run/draft/clues.hpp"

// The steps from a kernel to its spec, in their order. A rule here is the text of an expression.
namespace lt::draft {

struct Parameter {
  std::string name;
  std::string source_name;
  bool is_macro = false;
  List values;
  Value today;
  std::string remark;
};

struct Block {
  std::vector<std::string> extents;  // none: unknown
  bool is_required = false;          // by the code, and not merely what runs today
  std::string remark;
};

// An argument, a field of one, or a constant.
struct Variable {
  std::string name;
  Type type;
  std::vector<Variable> fields;
  bool has_hidden_fields = false;  // private members or bit-fields, which are not among those
};

struct Size {
  std::string name;
  std::string source_name;  // empty where the kernel takes no such argument
  std::int64_t value = 0;
  bool is_staged = false;  // a block may hold that many elements in shared memory
};

// One key of a table.
struct Line {
  std::string key;
  std::string value;  // in TOML
  std::string remark;
};

struct Sketch {
  std::string kernel;
  std::vector<Parameter> parameters;
  Block block;
  std::vector<Variable> arguments;
  std::vector<Variable> constants;
  std::vector<Size> sizes;
  int rank = 1;       // of the data
  std::string count;  // of each buffer
  std::vector<Line> launch;
  std::vector<Line> knobs_today;
  std::vector<std::string> gaps;

  // `wanted`, changed as far as it takes for an expression to read it and for nothing else to have it.
  std::string free_name(std::string_view wanted) const;
  Spellings spellings() const;
  Bindings defaults() const;
};

// Sets the kernel's name, the parameters and the block. `instance` has the template arguments, where they are known.
void guess_parameters(const Source& source, const KernelDeclaration& kernel, const Clues& clues, Sketch& sketch,
                      const std::vector<std::string>& instance = {});

// Sets the arguments, and gives them and the constants the compiler's types, or the source's spellings where it fails.
void find_types(const Source& source, const KernelDeclaration& kernel, const Clues& clues, const DraftOptions& options,
                const CompilePool::Compile& compile, Sketch& sketch);

// Sets the sizes, the rank and the count.
void guess_sizes(const KernelDeclaration& kernel, const Clues& clues, Sketch& sketch);
// The value of an integer that is no size.
std::string guess_integer(const std::string& name, const Clues& clues, const Sketch& sketch);

void guess_launch(const KernelDeclaration& kernel, const Clues& clues, Sketch& sketch);

// What follows a variable's name, and has no `fields`. Adds to `gaps` what cannot be guessed.
std::vector<Line> guess_contents(const Variable& variable, const Clues& clues, Sketch& sketch);

// Where `blockIdx.x` is an index as it stands.
bool takes_a_block_an_item(const Clues& clues);
// The constant that the pattern `start` is multiplied by.
std::optional<std::string> factor_after(const std::string& start, const Clues& clues, const Sketch& sketch);
bool is_texture(const Variable& variable, const Clues& clues);
bool is_integer(const Type& type);

// A rule, and a list of rules, in TOML.
std::string rule_text(const std::string& rule);
std::string shape_text(const std::vector<std::string>& rules);

std::string comment(std::string_view text);
std::string table(const std::string& heading, const std::string& remark, const std::vector<Line>& lines);
std::vector<Line> kernel_lines(const Source& source, const Sketch& sketch, const DraftOptions& options);
// From [sizes] to [default].
std::string tuning_tables(const Sketch& sketch);

}  // namespace lt::draft
