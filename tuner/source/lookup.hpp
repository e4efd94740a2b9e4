#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tuner/source/declarations.hpp"
#include "tuner/source/device_code.hpp"

// What a source's text says about a name, which is given without its namespaces.
namespace lt::cxx {

// The data members of a struct, those of its bases first, with their types as the source spells them.
std::vector<DeclaredParameter> members_of(const DeviceCode& code, std::string_view type);

// Of a variable outside any function.
enum class Storage : std::uint8_t { undeclared, zeroed, initialised };
Storage storage_of(const DeviceCode& code, std::string_view variable);

// Whether a build that defines no macro of its own, and that sees `beside`, is likely to see `token`. Only the first
// name in each condition counts.
bool is_likely_compiled(const Program& program, const Token& token, const Token& beside);
// The items between a list's commas that are likely to be compiled.
std::vector<Tokens> likely_items(const Program& program, Tokens list, const Token& beside);

}  // namespace lt::cxx
