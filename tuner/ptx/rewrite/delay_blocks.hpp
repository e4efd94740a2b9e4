#pragma once

#include "tuner/ptx/module.hpp"

namespace lt::ptx {

// Makes half of the first blocks of each launch, chosen at random, wait before they start. CUDA promises no order among
// blocks, so a correct kernel gives the same result.
void delay_blocks(Function& kernel, std::uint64_t delay_ns);

}  // namespace lt::ptx
