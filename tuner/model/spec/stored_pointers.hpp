#pragma once

#include "tuner/model/spec/buffer.hpp"

// Addresses in the data of buffers: those that a spec lists, and those that stay valid since buffers keep their places.
namespace lt {

std::vector<StoredPointers> stored_pointers_of(const Bindings& scope, const ArgumentBinding& binding);

// The byte after the last of them.
std::int64_t end_of(const std::vector<StoredPointers>& pointers);

// Refuses pointers that leave the buffer which holds them or the one which they point into, and buffers whose addresses
// overlap.
void check_addresses(const Spec& spec, const std::vector<Buffer>& buffers);

}  // namespace lt
