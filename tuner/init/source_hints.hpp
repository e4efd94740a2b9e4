#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/expression/value.hpp"
#include "tuner/source/declarations.hpp"
#include "tuner/source/device_code.hpp"
#include "tuner/source/launch/launch_sites.hpp"

namespace lt::draft {

using lt::Spellings;

// What a source's text suggests about one of its kernels. None of it is certain.
class SourceHints {
 public:
  SourceHints(const Source& source, const KernelDeclaration& kernel);

  // These look at the kernel and all the functions, macros and constants that it uses. There `blockIdx.x` and any
  // variable that only copies it read `blockIdx_x`, and a member stands without its owner.
  bool uses(std::string_view name) const { return used_.contains(name); }
  const cxx::Names& names() const { return used_; }
  // The code from each match on. Spaces separate tokens and '|' their alternatives; '_' is any name, '#' any number.
  std::vector<cxx::Tokens> find(std::string_view pattern) const;
  bool has(std::string_view pattern) const { return !find(pattern).empty(); }
  // Each subscript, and the initialiser of each variable that one reads.
  std::vector<cxx::Tokens> indices() const;

  // Integer arithmetic of the source as a spec's expression, with every constant but the parameters written out.
  std::optional<std::string> rule_of(std::string_view text, const Spellings& parameters) const;
  std::optional<std::string> launch_bound(const Spellings& parameters) const;
  // Of each place that names the kernel with template arguments, such as an explicit instantiation.
  std::vector<std::vector<std::string>> template_arguments() const;
  std::vector<LaunchSite> launch_sites(const SiteOptions& options) const;

  // Of the first head that has `count` parameters: the branches of an #if may each give the kernel another.
  std::vector<std::string> parameter_names(std::size_t count) const;

  // The data members of a struct, those of its bases first, with their types as the source spells them.
  std::vector<DeclaredParameter> members_of(std::string_view type) const;
  // Outside any function or class.
  bool declares(std::string_view name) const;
  bool has_texture_references() const;
  bool is_initialised(std::string_view variable) const;

 private:
  void gather();
  void transcribe(cxx::Tokens tokens, const cxx::Unit* owner);
  std::vector<cxx::Tokens> meanings_of(std::string_view name) const;
  std::optional<std::string> translate(cxx::Tokens tokens, const Spellings& parameters, int depth = 0) const;

  KernelDeclaration declaration_;
  Source source_;
  cxx::DeviceCode code_;
  const cxx::Unit& kernel_;
  cxx::Names used_;
  std::string text_;
  std::vector<cxx::Token> tokens_;  // views of the text
};

// Absent where `rule` is no integer expression of `scope`.
std::optional<std::int64_t> integer_of(const std::optional<std::string>& rule, const Bindings& scope = {});

std::vector<std::string> names_in(const std::string& rule);
bool reads(const std::optional<std::string>& rule, std::string_view name);
std::string with_name_replaced(const std::string& rule, std::string_view name, std::string_view replacement);

// Unless it is one word.
std::string in_brackets(const std::string& rule);

// In lower case and with underscores: "numRows" gives "num_rows".
std::string plain_name(std::string_view name);

}  // namespace lt::draft
