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
    Wake();
    for (std::thread& worker : workers_) worker.join();
  }

  bool forked() const { return getpid() != process_; }

  void Run(int32_t count, Task task, const void* closure) {
    const auto threads = static_cast<int64_t>(shares_.size());
    const auto start = [&](int64_t thread) {
      return static_cast<uint32_t>((count * thread + threads - 1) / threads);
    };
    for (int64_t thread = threads; thread-- > 0;)
      shares_[thread].Offer(start(thread), start(thread + 1), task, closure);
    // Writing orders it after the offers, so a worker sees those or else is counted.
    if (sleepers_.fetch_add(0) > 0) Wake();
    Work(0);
    for (const Share& share : shares_) {
      while (!SpinUntil([&] { return share.finished(); })) {
      }
    }
  }

 private:
  // All that a thread needs for its tasks lies in one cache line, since fetching a line from
  // another core can take a third of a microsecond. Some cores fetch lines in pairs.
  class alignas(2 * kAlignment) Share {
   public:
    // Only when it is finished.
    void Offer(uint32_t first, uint32_t end, Task task, const void* closure) {
      task_ = task;
      closure_.store(closure, std::memory_order_relaxed);
      unfinished_.store(end - first, std::memory_order_relaxed);
      unclaimed_.store({first, end}, std::memory_order_release);
    }

    bool offers() const { return !unclaimed_.load(std::memory_order_relaxed).empty(); }
    bool finished() const { return unfinished_.load(std::memory_order_acquire) == 0; }

    // Others take from the end, so that a thread's own tasks stay neighbours.
    void Drain(int thread, bool own) {
      uint32_t done = 0;
      for (Range range = unclaimed_.load(std::memory_order_relaxed); !range.empty();) {
        __builtin_prefetch(closure_.load(std::memory_order_relaxed));
        const Range rest =
            own ? Range{range.first + 1, range.end} : Range{range.first, range.end - 1};
        if (!unclaimed_.compare_exchange_weak(range, rest, std::memory_order_acquire)) continue;
        // The claim keeps the job open, so these are its own.
        task_(closure_.load(std::memory_order_relaxed),
              static_cast<int32_t>(own ? range.first : rest.end), thread);
        ++done;
        range = rest;
      }
      if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
    }

   private:
    struct alignas(8) Range {
      uint32_t first;
      uint32_t end;

      bool empty() const { return first == end; }
    };

    std::atomic<Range> unclaimed_ = Range{0, 0};
    std::atomic<uint32_t> unfinished_ = 0;
    std::atomic<const void*> closure_ = nullptr;
    Task task_ = nullptr;
  };

  void Wake() {
    ++alarm_;
    alarm_.notify_all();
  }

  void Work(int thread) {
    for (size_t i = 0; i < shares_.size(); ++i)
      shares_[(thread + i) % shares_.size()].Drain(thread, i == 0);
  }

  void Serve(int thread) {
    const FlushDenormals flush;
    started_ = thread;
    started_.notify_one();
    const auto called = [&] { return shares_[thread].offers() || stopping_; };
    while (!stopping_) {
      if (SpinUntil(called)) {
        Work(thread);
        continue;
      }
      const uint32_t seen = alarm_;
      ++sleepers_;
      if (!called()) alarm_.wait(seen);
      --sleepers_;
    }
  }

  std::vector<Share> shares_;
  std::atomic<uint32_t> alarm_ = 0;
  std::atomic<int> started_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> workers_;
  pid_t process_ = getpid();
  alignas(2 * kAlignment) std::atomic<uint32_t> sleepers_ = 0;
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
