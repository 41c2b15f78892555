// Runs that wait in a device's own queue for their input fences. Without one, a task starts when a
// worker has woken and queued each kernel; with one, the thread that sees the fence starts the
// device.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "runtime/plan.h"

namespace twite::async {

// Any thread may use it.
class Stages {
 public:
  // Null unless the whole plan is one piece on a device. At most `limit` runs are staged at once,
  // as each holds working memory.
  static std::shared_ptr<Stages> For(const runtime::Plan& plan, int limit);

  // `memory` has the address of each input, then of each output. Null if it cannot be staged.
  std::unique_ptr<backends::Runner> Stage(std::span<void* const> memory);
  // Abandons the run, unless it is over.
  void GiveBack(std::unique_ptr<backends::Runner> runner);

 private:
  std::shared_ptr<const backends::Executable> executable_;
  std::vector<size_t> sources_;  // For each edge, its place in `memory`.

  std::mutex mutex_;
  std::vector<std::unique_ptr<backends::Runner>> idle_;  // Null until first needed.
};

}  // namespace twite::async
