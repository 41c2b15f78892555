// Workers for one instance's runs.
#pragma once

#include <cstdint>
#include <memory>

namespace twite {

// How many cores this process may run on.
int AvailableCores();

// Each thread starts on its own share of the tasks, so that it meets the same part of an image
// from one layer to the next, and then takes from the others. The caller works too and never waits
// for a worker that has not started: a sleeping or descheduled worker costs no time, and a forked
// child, which has none, still finishes. Workers spin briefly between jobs, then sleep.
class ThreadPool {
 public:
  // `threads` counts the caller.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  using Task = void (*)(const void* closure, int32_t task, int thread);

  // Calls `task` once for each number below `count`, and returns when all are done. One caller at
  // a time; it allocates nothing.
  void Run(int32_t count, Task task, const void* closure);

 private:
  class Crew;
  std::unique_ptr<Crew> crew_;
};

// Calls body(task, thread) for each task below `count`. `pool` may be null.
template <typename Body>
void ParallelFor(ThreadPool* pool, int32_t count, const Body& body) {
  if (pool == nullptr || count <= 1) {
    for (int32_t task = 0; task < count; ++task) body(task, 0);
    return;
  }
  pool->Run(
      count,
      [](const void* closure, int32_t task, int thread) {
        (*static_cast<const Body*>(closure))(task, thread);
      },
      &body);
}

}  // namespace twite
