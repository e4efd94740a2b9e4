#pragma once

#include "tuner/formats/interchange/t1_reader.hpp"

// FillType, FillValue and DataSource, which an argument and a reference share.
namespace lt::t1 {

struct Data {
  std::string name;
  NumberType type;
  std::int64_t element_bytes = 0;
  std::optional<Expression> count;
};

Document value_of(T1Reader& reader, const Document& argument, const Data& data);

// Sets `count` with `fill` or `range`, or else `file`, whose length then becomes the count of `data`.
void add_contents(T1Reader& reader, const Document& argument, Data& data, Document& table);

void add_expected(T1Reader& reader, const Document& reference, const Data& data, Document& table);

}  // namespace lt::t1
