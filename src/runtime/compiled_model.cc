#include "runtime/compiled_model.h"

#include <algorithm>

#include "tflite/reader.h"

namespace twite {
namespace {

constexpr size_t kCachedPlans = 16;

}  // namespace

CompiledModel::CompiledModel(SharedBytes bytes, const std::string& folder)
    : bytes_(std::move(bytes)), file_(tflite::Read(bytes_, folder)), isa_(simd::ChooseIsa()) {}

// Compiling under the lock makes threads that start together wait for one plan, not make many.
std::shared_ptr<const runtime::Plan> CompiledModel::PlanFor(const runtime::PlanKey& key) {
  const std::scoped_lock lock(mutex_);
  const auto cached =
      std::ranges::find_if(plans_, [&](const auto& plan) { return plan->key == key; });
  if (cached != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, cached);
    return plans_.front();
  }
  auto plan = std::make_shared<runtime::Plan>(runtime::Compile(file_, key, isa_));
  for (const auto& other : plans_) runtime::ShareConstants(*plan, *other);
  plans_.push_front(std::move(plan));
  if (plans_.size() > kCachedPlans) plans_.pop_back();
  return plans_.front();
}

}  // namespace twite
