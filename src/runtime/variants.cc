#include "runtime/variants.h"

#include <algorithm>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace twite::runtime {
namespace {

constexpr size_t kMaxVariants = 16;

}  // namespace

// The old executors go last, so that their residents carry over.
void Variants::Start(const PlanKey& key) {
  executors_.emplace_front(model_.PlanFor(key), state_, cancelled_);
  for (const Executor& executor : executors_) {
    for (const Executor::Lodger& lodger : executor.residents()) waiting_.insert(lodger.resident);
  }
  if (current().plan().guards.empty()) Settle();
  executors_.erase(std::next(executors_.begin()), executors_.end());
}

size_t Variants::Follow(size_t step) {
  const std::vector<Plan::Guard>& guards = current().plan().guards;
  const size_t missed = std::ranges::find(guards, step, &Plan::Guard::step) - guards.begin();
  const std::span passed = std::span(guards).first(missed);
  const std::string_view found = AsText(current().FirstOperand(step));

  const auto recent = std::ranges::find_if(executors_, [&](const Executor& executor) {
    const std::span other = executor.plan().guards;
    return other.size() > missed && other[missed].expected == found &&
           std::ranges::equal(other.first(missed), passed, {}, &Plan::Guard::expected,
                              &Plan::Guard::expected);
  });
  if (recent != executors_.end()) {
    executors_.splice(executors_.begin(), executors_, recent);
    return missed;
  }

  PlanKey key = current().plan().key;
  key.request.assumed.clear();
  for (const Plan::Guard& guard : passed) key.request.assumed.emplace_back(guard.expected);
  key.request.assumed.emplace_back(found);
  try {
    executors_.emplace_front(model_.PlanFor(key), state_, cancelled_);
  } catch (const Error& error) {
    if (error.code() != StatusCode::kInvalidModel) throw;
    throw Error(StatusCode::kRunFailed, error.what());  // The data are at fault, not the model.
  }
  if (executors_.size() > kMaxVariants) executors_.pop_back();
  return missed;
}

}  // namespace twite::runtime
