#pragma once

#include <sys/types.h>

#include <cstdint>

#include "drivers/system/files.hpp"

// How much of the machine this process may use. Containers and batch systems allow less than the machine has, through
// control groups. `root` holds /proc and /sys.
namespace lt {

int usable_cores(const Path& root = "/");
std::uint64_t usable_memory_bytes(const Path& root = "/");

// Of a process and all that it started, less the files that they map.
std::uint64_t resident_bytes_of(pid_t process);

}  // namespace lt
