#include "base/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/digest_avx2.h"

namespace twite {

Digest DigestOf(std::span<const std::byte> bytes) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return DigestWithAvx2(bytes.data(), bytes.size());
#endif
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace twite
