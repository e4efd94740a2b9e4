#pragma once

#include <string>
#include <vector>

#include "tuner/formats/json_file.hpp"
#include "tuner/model/result/journal.hpp"

// Other tuners' results: T4 files and Kernel Tuner's caches. See docs/kernel-tuner.md.
namespace lt {

struct ImportedJournal {
  Journal journal;  // a run for each device and set of sizes, with the trials in the file's order
  std::vector<std::string> warnings;
};

bool holds_results(const JsonFile& file);

ImportedJournal import_results(const JsonFile& file);

}  // namespace lt
