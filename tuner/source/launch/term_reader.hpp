#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "tuner/source/launch/host_program.hpp"
#include "tuner/source/launch/term.hpp"

namespace lt::cxx::host {

using TypeBytes = std::map<std::string, std::size_t, std::less<>>;

// Works out one expression of the host code, through its variables, macros, helpers and callers.
class TermReader {
 public:
  TermReader(const HostProgram& host, const TypeBytes& type_bytes) : host_(host), type_bytes_(type_bytes) {}

  Term read(Tokens tokens, const Place& place);

 private:
  // The tokens that are still to be read.
  struct Cursor {
    Tokens rest;
    const Place& place;
    bool has_failed = false;

    void skip(std::size_t count) { rest = rest.slice(count); }
  };

  // In term_reader.cpp: the grammar.
  Term binary(Cursor& cursor, int least_precedence);
  Term unary(Cursor& cursor);
  Term primary(Cursor& cursor);
  Term named(Cursor& cursor);
  Term call(std::string_view name, const Call& call);
  Term size_of(Tokens type, const Place& place) const;
  Term converted(Term term, Tokens type, const Place& place) const;
  bool is_type(Tokens tokens, const Place& place) const;
  std::vector<Term> read_each(const std::vector<Tokens>& list, const Place& place);

  // In variables.cpp: what a name holds at a place.
  Term value_of(std::string_view name, const Place& place);
  Term first_value(const Declarator& variable, const Place& place);
  Term current_value(const Declarator& variable, const Place& place);
  Term assigned_value(const Declarator& variable, const Place& change);
  Term typed(const Declarator& variable, Term value, const Place& place) const;

  // A source may define each name by many others, or by itself.
  bool is_exhausted() { return ++steps_ > most_steps; }
  static constexpr int most_steps = 400;

  const HostProgram& host_;
  const TypeBytes& type_bytes_;
  int steps_ = 0;
};

}  // namespace lt::cxx::host
