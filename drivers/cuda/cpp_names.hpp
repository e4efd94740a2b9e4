#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Takes apart C++ names as people and the demangler write them.
namespace lt {

// "Pair<int, Pair<a, b>>" gives "int" and "Pair<a, b>".
std::vector<std::string> template_arguments(std::string_view type);

struct FunctionName {
  std::string name;                                    // "ns::scale<4>", of "void ns::scale<4>(float*, int)"
  std::optional<std::vector<std::string>> parameters;  // absent where it has no brackets
};
FunctionName split_function(std::string_view spelling);

// A type without const, volatile and restrict.
std::string unqualified(std::string type);

// "a::b::c" gives "c".
std::string last_part(std::string_view name);

// Of the type itself, or of what it points to or is an array of, without qualifiers or template arguments.
std::string element_name(std::string_view type);

// The demangler's "float const*" as most people write it: "const float*".
std::string usual_spelling(std::string type);

// Whether a kernel can only read through a pointer of this type.
bool points_to_const(std::string_view type);

}  // namespace lt
