#pragma once

#include <map>
#include <string>
#include <vector>

#include "drivers/system/process.hpp"
#include "tuner/formats/document.hpp"

namespace lt::testing {

// Variables to set on top of the test's own.
using Environment = std::map<std::string, std::string>;

// The folder of the running test program, so that the programs can be copied to another machine together.
Path programs_folder();

// The checkout: $LAUNCHTUNE_SOURCE_DIR, else the one that was built.
Path source_folder();

// `program` with these variables. The cache lies beside the built programs unless `environment` names another.
Command with_environment(Environment environment, const Command& program);

// Runs the built program to its end.
ProcessOutput launchtune(const std::vector<std::string>& arguments, Environment environment = {},
                         Command launcher = {});

// Its standard output. Throws, with all that it printed, where that is not JSON.
Document json_of(const ProcessOutput& finished);

}  // namespace lt::testing
