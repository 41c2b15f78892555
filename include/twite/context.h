// Sharing weights among models.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace twite {

class ParameterCache;

// An entry is one layer's packed weights, one constant on a device, or a fact about some weights.
struct CacheStatistics {
  int64_t hits = 0;    // How often compiling found an entry.
  int64_t misses = 0;  // How often it had to make one.
  size_t entries = 0;  // In use now.
  size_t bytes = 0;    // Of those.
};

// The models of one context, and their instances, pack or upload equal weights once. The weights
// are freed with their last user. Copies are the same context, and any thread may use one.
//
//   const twite::ModelOptions options = {.context = twite::Context::Named("camera")};
//   auto day = twite::Model::Load("day.tflite", options);
//   auto night = twite::Model::Load("night.tflite", options);
//
// Weights are recognised by a 128-bit hash that does not resist forgery, so give a model that you
// do not trust a context of its own.
class Context {
 public:
  // A new one, without a name.
  Context();

  // The process's context of that name. It lasts while any copy or any of its models does.
  static Context Named(const std::string& name);

  const std::string& name() const { return name_; }
  CacheStatistics statistics() const;

 private:
  friend const std::shared_ptr<ParameterCache>& CacheOf(const Context& context);

  std::string name_;
  std::shared_ptr<ParameterCache> cache_;
};

}  // namespace twite
