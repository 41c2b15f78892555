#include "base/thread_pool.h"

#include <unistd.h>

#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

#include "base/bytes.h"
#include "base/float_mode.h"
#include "base/spin.h"

namespace twite {

class ThreadPool::Crew {
 public:
  explicit Crew(int threads) : shares_(threads) {
    workers_.reserve(threads);
    try {
      for (int thread = 1; thread < threads; ++thread) {
        workers_.emplace_back([this, thread] { Serve(thread); });
        // Starting a thread may allocate, which must not spill into the first run.
        started_.wait(thread - 1);
      }
    } catch (const std::system_error&) {
      return;  // Out of threads. The others take over the missing workers' shares.
    }
  }

  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    stopping_ = true;
    Announce();
    for (std::thread& worker : workers_) worker.join();
  }

  bool forked() const { return getpid() != process_; }

  void Run(int32_t count, Task task, const void* closure) {
    task_ = task;
    closure_ = closure;
    const auto threads = static_cast<int64_t>(shares_.size());
    for (int64_t thread = 0; thread < threads; ++thread) {
      shares_[thread].next.store(count * thread / threads, std::memory_order_relaxed);
      shares_[thread].end = count * (thread + 1) / threads;
    }
    door_.store(kOpen, std::memory_order_release);
    Announce();
    Work(0);
    door_.fetch_and(~kOpen, std::memory_order_relaxed);
    while (!SpinUntil([this] { return door_.load(std::memory_order_acquire) == 0; })) {
    }
  }

 private:
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  static constexpr uint32_t kOpen = 1U << 31;

  void Announce() {
    ++job_;
    if (sleepers_ > 0) job_.notify_all();
  }

  void Work(int thread) {
    for (size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(thread + i) % shares_.size()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
        if (task < share.end) task_(closure_, static_cast<int32_t>(task), thread);
      }
    }
  }

  bool Enter() {
    uint32_t door = door_.load(std::memory_order_relaxed);
    while ((door & kOpen) != 0) {
      if (door_.compare_exchange_weak(door, door + 1, std::memory_order_acquire)) return true;
    }
    return false;
  }

  void Serve(int thread) {
    const FlushDenormals flush;
    started_ = thread;
    started_.notify_one();
    for (uint32_t seen = 0;;) {
      if (!SpinUntil([&] { return job_ != seen; })) {
        ++sleepers_;
        job_.wait(seen);
        --sleepers_;
      }
      seen = job_;
      if (stopping_) return;
      if (!Enter()) continue;
      Work(thread);
      door_.fetch_sub(1, std::memory_order_release);
    }
  }

  // kOpen while a job takes new workers, plus the number inside. The job changes only at zero.
  alignas(kAlignment) std::atomic<uint32_t> door_ = 0;
  std::atomic<uint32_t> job_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
  std::atomic<int> started_ = 0;
  std::atomic<bool> stopping_ = false;
  Task task_ = nullptr;
  const void* closure_ = nullptr;
  alignas(kAlignment) std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  pid_t process_ = getpid();
};

ThreadPool::ThreadPool(int threads) : crew_(std::make_unique<Crew>(threads)) {}

ThreadPool::~ThreadPool() {
  // A forked child has no workers to join.
  if (crew_->forked()) [[maybe_unused]]
    const Crew* abandoned = crew_.release();
}

void ThreadPool::Run(int32_t count, Task task, const void* closure) {
  crew_->Run(count, task, closure);
}

}  // namespace twite
