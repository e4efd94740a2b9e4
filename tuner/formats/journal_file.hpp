#pragma once

#include <string>
#include <string_view>

#include "tuner/model/result/journal.hpp"

// One JSON object a line. Each names its run, so that several runs can append to one file at once.
namespace lt {

// The line that opens a run, without its entries and counts.
std::string journal_line(const Run& run);
std::string journal_line(const Run& run, const Entry& entry);
std::string journal_line(const Run& run, const Count& count);

// Passes over a line that a killed writer left unfinished.
Journal parse_journal(std::string_view text, const std::string& file);

}  // namespace lt
