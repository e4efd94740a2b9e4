#include "drivers/system/hash.hpp"

#include <fmt/core.h>
#include <xxhash.h>

namespace lt {

// Hashing each part alone keeps ("ab", "c") apart from ("a", "bc").
Hash& Hash::add(std::string_view part) {
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(&digest, XXH3_128bits(part.data(), part.size()));
  digests_.append(std::begin(digest.digest), std::end(digest.digest));
  return *this;
}

std::string Hash::hex() const {
  const XXH128_hash_t hash = XXH3_128bits(digests_.data(), digests_.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace lt
