#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/expression/value.hpp"
#include "tuner/init/init.hpp"
#include "tuner/init/source_hints.hpp"
#include "tuner/model/spec/signature.hpp"

// The steps from a kernel to its spec, in their order. A rule here is the text of an expression.
namespace lt::draft {

struct Parameter {
  std::string name;
  std::string source_name;
  bool is_macro = false;
  List values;
  Value default_value;
  bool is_guess = false;  // the default
  std::string remark;
};

struct Block {
  std::vector<std::string> extents;  // none: unknown
  bool is_required = false;          // by the code, and not merely what runs now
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
  std::string remark;      // where its value is from, unless it is a guess

  bool is_guess() const { return remark.empty(); }
};

// One key of a table.
struct Line {
  std::string key;
  std::string value;  // in TOML
  std::string remark;
};

struct SpecDraft {
  std::string kernel;
  std::vector<Parameter> parameters;
  Block block;
  std::vector<Variable> arguments;
  std::vector<Variable> constants;
  std::vector<Size> sizes;
  std::string sizes_remark = "put your own here; a list gets a winner for each";
  int rank = 1;       // of the data
  std::string count;  // of each buffer
  std::vector<Line> launch;
  std::vector<Line> default_knobs;
  std::vector<std::vector<Line>> buffers;  // that only other buffers point into
  std::vector<std::string> gaps;
  bool compiles = true;                    // if not, the first gap has the log
  std::optional<std::size_t> site;         // which of the source's launches the spec follows
  std::map<std::string, Line> site_lines;  // the value or the count that it gives an argument

  // `wanted`, changed as far as it takes for an expression to read it and for nothing else to have it.
  std::string free_name(std::string_view wanted) const;
  Spellings spellings() const;
  Bindings defaults() const;
};

void add_undefined_macro(const std::string& name, const KernelDeclaration& kernel, const SourceHints& hints,
                         SpecDraft& draft);
// Also sets the values to try. `text` is C++.
void set_default(Parameter& parameter, const std::string& text, const SourceHints& hints);

// Sets the kernel's name, the site, the parameters and the block. `instance` has the template arguments, where they are
// known.
void guess_parameters(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints, SpecDraft& draft,
                      const std::vector<std::string>& instance = {});

// Sets the arguments, and gives them and the constants the compiler's types, or the source's spellings where it fails.
void find_types(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints,
                const DraftOptions& options, const CompilePool::Compile& compile, SpecDraft& draft);

// The first that a compiler's log says it cannot open.
std::optional<std::string> missing_header_in(const std::string& log);

// Sets what `guess_sizes` does, and the grid and the arguments, as the launch site has them. Where the site does not
// tell the grid, changes nothing and gives false.
bool follow_site(const KernelDeclaration& kernel, const SourceHints& hints, SpecDraft& draft);
bool take_site_launch(const LaunchSite& site, const std::string& remark, const SourceHints& hints, SpecDraft& draft);
// At the draft's sizes and defaults. Each is empty where no GPU would launch it.
std::vector<std::int64_t> default_block(const SpecDraft& draft);
std::vector<std::int64_t> default_grid(const LaunchSite& site, const SpecDraft& draft);
Bindings default_scope(const SpecDraft& draft);

// Adds to the sizes, and sets their values, the rank and the count.
void guess_sizes(const KernelDeclaration& kernel, const SourceHints& hints, SpecDraft& draft);
// The value of an integer that is no size.
std::string guess_integer(const std::string& name, const SourceHints& hints, const SpecDraft& draft);

// Adds what the launch still lacks.
void guess_launch(const KernelDeclaration& kernel, const SourceHints& hints, SpecDraft& draft);

// What follows a variable's name, and has no `fields`. Adds to `gaps` what cannot be guessed.
std::vector<Line> guess_contents(const Variable& variable, const SourceHints& hints, SpecDraft& draft);

// Where `blockIdx.x` is an index as it stands.
bool takes_a_block_an_item(const SourceHints& hints);
// The constant that the pattern `start` is multiplied by.
std::optional<std::string> factor_after(const std::string& start, const SourceHints& hints, const SpecDraft& draft);
// A surface counts as one too.
bool is_texture(const Variable& variable, const SourceHints& hints);
// As the source spells it, where the compiler sees only a handle's integer.
std::string type_name(const Variable& variable, const SourceHints& hints);
// These two are parts of `guess_contents`, and lower the sizes that would be too large. The second gives nothing but
// for an array of pointers to numbers.
std::vector<Line> texture_lines(const Variable& variable, const SourceHints& hints, SpecDraft& draft);
std::vector<Line> pointer_array_lines(const Variable& variable, const SourceHints& hints, SpecDraft& draft);
bool is_integer(const Type& type);
bool is_block_size(std::string_view name);
bool sounds_like_a_size(std::string_view name);

// "block_x"
std::string block_name(std::size_t axis);
// The `n` of `ceil_div(n, divisor)`.
std::optional<std::string> dividend_of(const std::string& rule, const std::string& divisor);
// `threads` where each axis of the grid covers a total with its own axis of the block.
Line threads_or_grid_line(const std::vector<std::string>& grid);

// A rule, and a list of rules, in TOML.
std::string rule_text(const std::string& rule);
std::string shape_text(const std::vector<std::string>& rules);

// "blur.cu:12"
std::string place_text(const Location& location);
std::string comment(std::string_view text);
std::string table(const std::string& heading, const std::string& remark, const std::vector<Line>& lines);
std::vector<Line> kernel_lines(const Source& source, const SpecDraft& draft, const DraftOptions& options);
// From [sizes] to [default].
std::string tuning_tables(const SpecDraft& draft);
std::string spec_text(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints,
                      const DraftOptions& options, SpecDraft& draft);

}  // namespace lt::draft
