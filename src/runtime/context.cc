#include "twite/context.h"

#include "base/parameter_cache.h"

namespace twite {

Context::Context() : cache_(std::make_shared<ParameterCache>()) {}

Context Context::Named(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<ParameterCache>> caches;
  Context context;
  context.name_ = name;
  const std::scoped_lock lock(mutex);
  std::erase_if(caches, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<ParameterCache>& known = caches[name];
  if (auto cache = known.lock()) context.cache_ = std::move(cache);
  known = context.cache_;
  return context;
}

CacheStatistics Context::statistics() const { return cache_->statistics(); }

}  // namespace twite
