#include "base/parameter_cache.h"

namespace twite {

ParameterCache::Entry ParameterCache::Find(const Digest& key) {
  const std::scoped_lock lock(mutex_);
  const auto slot = slots_.find(key);
  Entry entry = slot == slots_.end() ? nullptr : slot->second.entry.lock();
  ++(entry ? hits_ : misses_);
  return entry;
}

ParameterCache::Entry ParameterCache::Insert(const Digest& key, Entry entry, size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (slots_.size() >= sweep_at_) {
    std::erase_if(slots_, [](const auto& slot) { return slot.second.entry.expired(); });
    sweep_at_ = 2 * slots_.size() + 64;
  }
  Slot& slot = slots_[key];
  if (Entry earlier = slot.entry.lock()) return earlier;
  slot = {entry, bytes};
  return entry;
}

CacheStatistics ParameterCache::statistics() const {
  const std::scoped_lock lock(mutex_);
  CacheStatistics statistics = {hits_, misses_};
  for (const auto& [key, slot] : slots_) {
    if (slot.entry.expired()) continue;
    ++statistics.entries;
    statistics.bytes += slot.bytes;
  }
  return statistics;
}

ParameterCache::Entry CacheAccess::GetOrMake(
    std::string_view domain, std::span<const std::byte> content,
    const std::function<ParameterCache::Entry()>& make) const {
  if (!cache) return make();
  const Digest parts[] = {DigestOf(std::as_bytes(std::span(domain))), DigestOf(content)};
  const Digest key = DigestOf(std::as_bytes(std::span(parts)));
  if (ParameterCache::Entry found = cache->Find(key)) return found;
  return populate ? cache->Insert(key, make(), content.size()) : make();
}

}  // namespace twite
