// Decides when, and on which thread, each piece of work runs. It knows nothing of models.
//
// Work needs a lane to run, and there are as many lanes as may run at once. Lanes are not tied to
// threads: a thread that waits for the next work in line takes a lane and runs it. Work whose
// fences are not yet signalled holds neither; one more thread watches all such fences.
#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>
#include <vector>

#include "async/deadline.h"
#include "async/os.h"
#include "twite/async.h"

namespace twite::async {

class Work : public std::enable_shared_from_this<Work> {
 public:
  Work() { spare_.push_back(this); }
  virtual ~Work() = default;

  bool in_flight() const { return state_.load(std::memory_order_acquire) != State::kIdle; }

 protected:
  virtual Status Execute(int lane) = 0;
  // For work that is submitted before its fences are signalled: the first is called before the
  // flight begins, and the second, under the scheduler's lock, as soon as they all are.
  virtual void Anticipate() {}
  virtual void Unblock() {}
  // These three are called under the scheduler's lock. Begin and End bracket each flight, and
  // Interrupt asks Execute, which may be about to start or to return, to stop early.
  virtual void Begin() = 0;
  virtual void Interrupt() = 0;
  virtual void End(const Status& status) = 0;

  // The scheduler's while in flight. It empties both lists.
  std::vector<Fence> input_fences_;
  std::vector<Fence> output_fences_;
  std::shared_ptr<const Task::Callback> callback_;

 private:
  friend class Scheduler;
  enum class State { kIdle, kBlocked, kReady, kRunning };

  std::atomic<State> state_ = State::kIdle;
  std::atomic<int> unsettled_ = 0;  // Flights whose fences and callback are not yet done with.
  bool retired_ = false;
  Deadline submitted_;
  Status status_;
  std::shared_ptr<Work> self_;  // While in flight.
  // The list node that moves to the queue and back, so that submitting allocates nothing.
  std::list<Work*> spare_;
  std::list<Work*>::iterator place_;
  std::condition_variable settled_;
};

class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  // If `ordered`, blocked work holds up what was submitted after it.
  static std::shared_ptr<Scheduler> Start(int lanes, bool ordered);
  // Ends the threads. No work may be in flight.
  void Stop();

  // `work` must be idle. Without `wake`, the caller must go on to Wait with no deadline.
  void Submit(Work& work, bool wake);
  // Signals the fences of work that is not to be submitted after all, and makes Wait give `status`.
  void Refuse(Work& work, const Status& status);

  // The caller must keep `work` alive through these.
  std::optional<Status> Wait(Work& work, std::optional<Deadline> deadline);
  void Cancel(Work& work);
  // Makes Submit fail from now on.
  void Retire(Work& work);

 private:
  using Lock = std::unique_lock<std::mutex>;

  Scheduler(int lanes, bool ordered);

  void Acquire(Lock& lock);
  Lock Locked();
  bool Startable() const;
  bool HasLoneWork() const;
  bool HasSpareCore(int waking) const;
  void Announce();
  void StartWorker();
  void Serve();
  void Sleep(Lock& lock, std::optional<std::chrono::microseconds> time);
  void RunNext(Lock& lock);
  void Complete(Lock& lock, Work& work, const Status& status);

  void Enqueue(Work& work);
  void Dequeue(Work& work);
  void Watch(Work& work);
  void Unwatch(Work& work);
  void WatchFences(const std::shared_ptr<os::Poller>& poller);

  const int lanes_;
  const bool ordered_;
  const int cores_;

  std::mutex mutex_;
  std::list<Work*> queue_;       // What is ready and, if ordered, what is blocked.
  std::vector<int> lane_cores_;  // Where each busy lane started its work; else -1.
  std::vector<int> free_lanes_;
  std::atomic<bool> startable_ = false;  // For a spinning worker, which holds no lock.
  bool stopping_ = false;

  std::vector<std::thread> workers_;
  int searching_ = 0;  // Workers that will look at the queue without being woken.
  int sleeping_ = 0;
  bool napping_ = false;  // One of those will look at the queue soon in any case.
  int naps_left_ = 0;
  int waiting_ = 0;  // Threads that are asleep in Wait.
  std::condition_variable wake_;

  std::shared_ptr<os::Poller> poller_;
  std::thread watcher_;
  std::unordered_map<int, Work*> watched_;  // By the descriptor of their last input fence.
};

}  // namespace twite::async
