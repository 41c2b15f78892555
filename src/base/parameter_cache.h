// What the models of one context share: packed weights, and weights on a device. The cache owns
// nothing, so an entry is freed with its last user. Any thread may call it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "base/digest.h"
#include "twite/context.h"

namespace twite {

class ParameterCache {
 public:
  using Entry = std::shared_ptr<const void>;

  // Counts a hit, or gives null and counts a miss.
  Entry Find(const Digest& key);
  // Gives `entry`, or the one that another thread has put there meanwhile.
  Entry Insert(const Digest& key, Entry entry, size_t bytes);

  CacheStatistics statistics() const;

 private:
  struct Slot {
    std::weak_ptr<const void> entry;
    size_t bytes = 0;
  };

  mutable std::mutex mutex_;
  std::map<Digest, Slot> slots_;
  size_t sweep_at_ = 0;
  int64_t hits_ = 0;
  int64_t misses_ = 0;
};

// One model's way into a cache.
struct CacheAccess {
  std::shared_ptr<ParameterCache> cache;  // If null, everything is made anew.
  bool populate = true;

  // What `make` gave for the same `content` in this `domain` (a device, say), if that still lives.
  ParameterCache::Entry GetOrMake(std::string_view domain, std::span<const std::byte> content,
                                  const std::function<ParameterCache::Entry()>& make) const;
};

}  // namespace twite
