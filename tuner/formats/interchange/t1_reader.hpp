#pragma once

#include <string>
#include <vector>

#include "tuner/formats/interchange/t1.hpp"

namespace lt::t1 {

struct Parameter {
  std::string given_name;
  std::string name;  // another, where a spec has its own use for the given one
  List values;
};

// What is known so far of a T1 file.
struct T1Reader {
  const Document& root;
  const Document& kernel;  // its KernelSpecification
  Path path;
  Path spec;
  Path source;

  std::vector<Parameter> parameters;
  std::vector<Expression> problem_size;
  Bindings sizes;
  std::vector<Expression> conditions;
  Bindings default_config;  // the default config, where there is a valid one
  ImportedSpec imported;

  template <class... Args>
  void warn(const Document& part, fmt::format_string<Args...> message, Args&&... args) {
    imported.warnings.push_back(to_string(part.location()) + ": " + fmt::format(message, std::forward<Args>(args)...));
  }
};

// Each adds its tables to the spec's, and needs those before it.
void translate_parameters(T1Reader& reader, Document& parameters);
void read_problem_size(T1Reader& reader);
void read_conditions(T1Reader& reader);
void read_defaults(T1Reader& reader, Document& defaults);
void translate_launch(T1Reader& reader, Document& launch);
void translate_arguments(T1Reader& reader, Document& tables);

// The bytes of dynamic shared memory that "Local" arguments stand for.
std::vector<Expression> local_bytes(T1Reader& reader);

const Parameter* find_parameter(const T1Reader& reader, std::string_view given_name);

// An expression of the file's, in the spec's names. `max(p)`, `p[0]` and the like are of a parameter's values.
Expression translate(const T1Reader& reader, const Document& part);
// The same for an extent or a count, whose fraction both tuners drop.
Expression translate_whole(const T1Reader& reader, const Document& part);

// Of several, joined by '*' or '+'.
Expression combined(const std::vector<Expression>& terms, char operation);

// A number as itself, and anything else as its text.
Document to_document(const Expression& expression);
Document to_document(const std::vector<Expression>& expressions);
Document placed(Document part, const Document& origin);

// The text under `key`, in lower case. Empty if there is none.
std::string word_at(const Document& table, std::string_view key);
// The items under `key`, if any.
std::span<const Document> items_at(const Document& table, std::string_view key);

// Where a file that the T1 file names lies, or should.
Path find_file(T1Reader& reader, const Document& name);

}  // namespace lt::t1
