#pragma once

#include <string>
#include <string_view>

#include "drivers/system/files.hpp"
#include "tuner/model/space/recording.hpp"

namespace lt {

// A number, a boolean, a shape or text. As in a spreadsheet, an apostrophe makes text of what follows: '1.
Value parse_csv_value(const std::string& text);

// A header, then a row for each config: its parameters, `status` and, where that is "ok" or "correct", `time_ms`. Other
// columns after `status` are ignored. `file` names the text in errors.
Recording parse_recording_csv(std::string_view text, const std::string& file);

Recording read_recording_csv(const Path& path);

bool has_recording_extension(const Path& path);
// For a command that takes other files.
void refuse_a_recording(const Path& path);

// When `export` writes several GPUs or sets of sizes, the first columns are `device` and the sizes.
bool may_cover_several_problems(const Recording& recording);

}  // namespace lt
