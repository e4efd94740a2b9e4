#pragma once

#include <string>

#include "tuner/compile/pool.hpp"

// The launchtune program is every worker, for itself and for the library.
namespace lt {

// `kind` is "compile" or "measure". $LAUNCHTUNE_WORKER names another program to start.
Command worker_command(const std::string& kind);
PoolOptions usual_pool_options();

}  // namespace lt
