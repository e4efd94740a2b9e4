#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/system/files.hpp"

// The files around a source that its own build would bring in.
namespace lt::draft {

// The .cu files in a file's folder and in the one above that seem to include it, and then those that include these.
std::vector<Path> possible_includers(const Path& file);

// The nearest of the usual folders for headers, such as ../include, that holds `header`.
std::optional<Path> folder_of_header(const std::string& header, const Path& source);

}  // namespace lt::draft
