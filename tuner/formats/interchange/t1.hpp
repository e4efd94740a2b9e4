#pragma once

#include <string>
#include <vector>

#include "drivers/system/files.hpp"
#include "tuner/formats/json_file.hpp"
#include "tuner/model/spec/spec.hpp"

// T1, the format for tuning problems that Kernel Tuner and KTT share. See docs/kernel-tuner.md.
namespace lt {

struct ImportedSpec {
  Path file;
  Document tables;  // as a spec has them, with their places in the T1 file
  struct Data {
    std::string name;  // beside the spec
    std::string npy;
  };
  std::vector<Data> data;
  // Where the file disagrees with itself or asks for what a spec cannot say, and which reading was taken.
  std::vector<std::string> warnings;
};

bool is_t1(const JsonFile& file);

// `path` is the T1 file's. The paths in the tables are relative to `spec`.
ImportedSpec import_t1(const JsonFile& file, const Path& path, const Path& spec);

// With the warnings as comments.
std::string to_toml(const ImportedSpec& imported);

// As if it were imported and then loaded.
Spec parse_t1(std::string_view bytes, const Path& path);

}  // namespace lt
