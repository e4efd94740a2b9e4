#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tuner/formats/document.hpp"

namespace lt {

// Another tuner's file: JSON as Python writes it, perhaps gzipped. NaN and Infinity are left out, as nulls are.
// Its records, the items of a top-level "results" or "cache", can fill gigabytes, so they are read one at a time.
class JsonFile {
 public:
  JsonFile(std::string_view bytes, std::string name);

  // All but the records.
  const Document& head() const { return head_; }
  // Whether it ends before its closing braces, as when its writer is killed. An unfinished record is then left out.
  bool is_cut_off() const { return is_cut_off_; }
  void read_records(const std::function<void(const Document&)>& take) const;

 private:
  std::string name_;
  std::string text_;
  Document head_;
  bool is_cut_off_ = false;
};

// Reads a file that is one list, of any length, an item at a time.
void read_json_list(std::string_view bytes, const std::string& name, const std::function<void(const Document&)>& take);

// Whether these bytes start as such a file does, and as no TOML can.
bool looks_like_json(std::string_view bytes);

}  // namespace lt
