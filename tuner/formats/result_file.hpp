#pragma once

#include <string>
#include <string_view>

#include "drivers/system/files.hpp"
#include "tuner/formats/document.hpp"
#include "tuner/model/result/result.hpp"

namespace lt {

Document to_document(const Best& best);

std::string to_toml(const Result& result);
Result parse_result(std::string_view text, const std::string& file);
// One with no kernel and no entries where the file is missing or empty.
Result load_result_if_any(const Path& file);

// saxpy.toml gives saxpy.tuned.toml, and that gives saxpy.trials.jsonl.
Path result_path_for(const Path& spec);
Path journal_path_for(const Path& result);

}  // namespace lt
