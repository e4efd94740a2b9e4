#pragma once

#include <optional>

#include "tuner/plugin/messages/messages.hpp"

// Other ways to cut a snapshot's memory into buffers. Only a replay can tell whether one of them is right. Each writes
// the files of its new regions beside the snapshot's, which stay whole.
namespace lt::plugin {

// Where the program hands out parts of its allocations, keeps only a stretch after each pointer: `factor` times as much
// as the launch changed after any. Nothing where that saves little, or would lose a change.
std::optional<Snapshot> with_pools_trimmed(Snapshot snapshot, const Path& exchange, std::size_t factor);

// A pointer to the start of an allocation may be meant as the end of the one before. Only joining them serves both
// meanings, but it loses their names and types. Nothing where none touch, or where the whole could pass the limit.
std::optional<Snapshot> with_neighbours_joined(Snapshot snapshot, const Path& exchange, std::uint64_t max_bytes);

}  // namespace lt::plugin
