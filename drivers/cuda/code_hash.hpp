#pragma once

#include <cstddef>

#include "drivers/cuda/elf.hpp"
#include "drivers/system/hash.hpp"

namespace lt {

// Hashes the code in section `code`, the functions that it calls, and the module's data, whatever they are named.
Hash hash_code(const Elf& elf, std::size_t code);

}  // namespace lt
