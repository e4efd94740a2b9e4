#pragma once

#include <deque>

#include "drivers/system/files.hpp"
#include "tuner/model/result/result.hpp"
#include "tuner/model/space/recording.hpp"

// Earlier trials as a recording, for a search to start from or to be scored on.
namespace lt {

Recording recording_of(const std::deque<Trial>& trials);

// From a result (.toml), a journal or a recording in CSV. Where it holds several sets of sizes, the nearest to `sizes`;
// of equals, the newest.
Recording read_recording(const Path& path, const Bindings& sizes = {});

}  // namespace lt
