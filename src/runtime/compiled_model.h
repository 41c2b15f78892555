// What all copies of a Model, and all of its instances, share.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/plan.h"
#include "tflite/model.h"

namespace twite {

// Immutable but for its cache of plans, which is locked.
class CompiledModel {
 public:
  CompiledModel(SharedBytes bytes, const std::string& folder);

  const SharedBytes& bytes() const { return bytes_; }
  const tflite::Model& file() const { return file_; }

  // A recent plan, or a new one that shares its weights with those.
  std::shared_ptr<const runtime::Plan> PlanFor(const runtime::PlanKey& key);

 private:
  SharedBytes bytes_;
  tflite::Model file_;
  simd::Isa isa_;

  std::mutex mutex_;
  std::list<std::shared_ptr<const runtime::Plan>> plans_;  // The most recently used first.
};

}  // namespace twite
