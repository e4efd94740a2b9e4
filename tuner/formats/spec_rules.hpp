#pragma once

#include <vector>

#include "tuner/formats/document.hpp"
#include "tuner/model/spec/spec.hpp"

// The parts that a spec's tables are made of.
namespace lt {

// A string is parsed, and so is each string in a list. Anything else stands for itself.
Expression read_expression(const Document& part);

// Like `read_expression`, but a string inside a list is text.
Expression read_values(const Document& part);

std::vector<Expression> read_expressions(const Document& part);

// A lone extent, or a list of one to three.
ShapeRule read_shape(const Document& part);

// Compiler options, however they are divided among the strings, as one word each: "-D N=2" gives "-DN=2".
// Refuses one that lacks its value, since a compiler would take the next option for that.
std::vector<std::string> read_option_words(const Document& part);

// Refuses a "{name}" in `kernel.options` that is no parameter, or whose values are not fit to be options.
void check_option_parameters(const Document& part, const Spec& spec);

// The key of an entry that declares a name.
const std::string& read_identifier(const Document& entry);

inline bool is_word(const Document& part, std::string_view word) { return part.is_text() && part.text() == word; }

void require_at_most(const Document& part, std::size_t count, std::size_t most, std::string_view noun);

// The keys of [launch], in that table or in a reference's.
LaunchRules read_launch(const Document& table);
ContextLimits read_limits(const Document& table);
Expression read_knob(const Document& part);
void check_lone_block(const LaunchRules& launch, const Document& table, std::vector<std::string>& warnings);

// The values of `texture` and `surface`.
std::optional<TextureRule> read_texture(const Document& part);
std::optional<TextureRule> read_surface(const Document& part);

// A list of tables, each an argument, a field or a constant.
std::vector<Argument> read_arguments(const Document& part);

}  // namespace lt
