#include "base/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <optional>
#include <thread>
#include <vector>

namespace twite {
namespace {

bool RunsEachTaskOnce(ThreadPool& pool, int threads, int32_t count) {
  std::vector<int> runs(count);
  ParallelFor(&pool, count, [&](int32_t task, int thread) { runs[task] += thread < threads; });
  return std::ranges::count(runs, 1) == count;
}

// Returns only if two threads work at once. Gives the clock of the worker's processor time.
clockid_t MeetWorker(ThreadPool& pool) {
  std::atomic<int> arrived = 0;
  clockid_t clock = {};
  ParallelFor(&pool, 2, [&](int32_t /*task*/, int thread) {
    if (thread != 0) pthread_getcpuclockid(pthread_self(), &clock);
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  return clock;
}

int64_t Nanoseconds(clockid_t clock) {
  timespec time = {};
  EXPECT_EQ(clock_gettime(clock, &time), 0);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int32_t count = 0; count < 200; ++count)
      ASSERT_TRUE(RunsEachTaskOnce(pool, threads, count));
  }
}

TEST(ThreadPool, AnIdleWorkerSleepsAndWakes) {
  ThreadPool pool(2);
  const clockid_t clock = MeetWorker(pool);
  // A worker that kept spinning would use some time in every interval.
  bool slept = false;
  for (int interval = 0; interval < 100 && !slept; ++interval) {
    const int64_t before = Nanoseconds(clock);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    slept = Nanoseconds(clock) == before;
  }
  EXPECT_TRUE(slept);
  EXPECT_EQ(MeetWorker(pool), clock);
}

TEST(ThreadPool, AForkedChildFinishesWithoutWorkers) {
  std::optional<ThreadPool> pool(std::in_place, 2);
  MeetWorker(*pool);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const bool complete = RunsEachTaskOnce(*pool, 2, 100);
    pool.reset();
    _exit(complete ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace twite
