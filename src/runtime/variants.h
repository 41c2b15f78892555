// One instance's executors for one set of input shapes. There is just one, unless shapes depend on
// the input data: then there is one for each recent set of values that its guards have seen.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <set>

#include "runtime/compiled_model.h"
#include "runtime/executor.h"

namespace twite::runtime {

class Variants {
 public:
  Variants(CompiledModel& model, StateStore& state, const std::atomic<bool>& cancelled)
      : model_(model), state_(state), cancelled_(cancelled) {}

  bool empty() const { return executors_.empty(); }
  Executor& current() { return executors_.front(); }

  // Replaces them all with one for `key`.
  void Start(const PlanKey& key);

  // Makes current one that agrees with the current one up to the guard at `step`, and expects there
  // the value that was found. It allocates nothing if that one is recent. Gives the guard's number.
  size_t Follow(size_t step);

  // A run has ended, so the current plan is the right one.
  void Settle() {
    if (!waiting_.empty()) waiting_.clear();
  }

 private:
  CompiledModel& model_;
  StateStore& state_;
  const std::atomic<bool>& cancelled_;
  std::list<Executor> executors_;  // The most recently used first.
  // Those of earlier shapes. A plan that ends at a guard lacks the nodes that will want them.
  std::set<std::shared_ptr<graph::Resident>> waiting_;
};

}  // namespace twite::runtime
