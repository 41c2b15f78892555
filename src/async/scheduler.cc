#include "async/scheduler.h"

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "base/spin.h"
#include "base/thread_pool.h"

namespace twite::async {
namespace {

// How long a spinning worker leaves new work to its submitter, who may be about to wait for it and
// has the model in its caches.
constexpr std::chrono::nanoseconds kHeadStart{700};

// Waking a worker costs the submitter 10 to 20 us on an EPYC virtual machine, and is wasted if that
// goes on to wait at once and runs the work itself. After a caller has done so, a worker takes
// short naps instead, and is not woken for a lone piece of work. If the guess is wrong, that work
// starts at most one nap late.
constexpr std::chrono::microseconds kAtOnce{3};
constexpr std::chrono::microseconds kNap{200};
constexpr int kNaps = 100;

// The callbacks that this thread is inside, innermost first. It must not wait for those.
struct Completion {
  const Work* work;
  const Completion* outer;
};
thread_local const Completion* completions = nullptr;

int OwnCompletions(const Work& work) {
  int count = 0;
  for (const Completion* each = completions; each != nullptr; each = each->outer) {
    count += each->work == &work ? 1 : 0;
  }
  return count;
}

void SignalAndClose(std::vector<Fence>& fences) {
  // There is nobody to tell of a fence that cannot be written.
  for (const Fence& fence : fences) static_cast<void>(fence.Signal());
  fences.clear();
}

// Closes fences from the back while they are signalled. Fails on one that never can be.
Status DropSignalled(std::vector<Fence>& fences) {
  for (; !fences.empty(); fences.pop_back()) {
    const Result<bool> signalled = fences.back().WaitFor({});
    if (!signalled.ok()) return signalled.status();
    if (!*signalled) break;
  }
  return {};
}

void JoinUnlessSelf(std::thread& thread) {
  if (!thread.joinable()) return;
  thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
}

template <typename Body>
std::thread StartThread(Body body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    Fail(StatusCode::kOutOfMemory, "cannot start a thread: {}", error.what());
  }
}

}  // namespace

Scheduler::Scheduler(int lanes, bool ordered)
    : lanes_(lanes), ordered_(ordered), cores_(AvailableCores()) {
  for (int lane = lanes - 1; lane >= 0; --lane) free_lanes_.push_back(lane);
  lane_cores_.assign(lanes, -1);
  workers_.reserve(lanes);
}

std::shared_ptr<Scheduler> Scheduler::Start(int lanes, bool ordered) {
  std::shared_ptr<Scheduler> scheduler(new Scheduler(lanes, ordered));
  const Lock lock = scheduler->Locked();
  scheduler->StartWorker();  // The others start when needed, and can be done without.
  return scheduler;
}

void Scheduler::Stop() {
  Lock lock = Locked();
  stopping_ = startable_ = true;
  wake_.notify_all();
  if (poller_) std::exchange(poller_, nullptr)->Interrupt();
  lock.unlock();
  for (std::thread& worker : workers_) JoinUnlessSelf(worker);
  JoinUnlessSelf(watcher_);
}

// The lock is held briefly, and sleeping on it would cost more than a small model's run.
void Scheduler::Acquire(Lock& lock) {
  for (int tries = 0; tries < 100; ++tries) {
    if (lock.try_lock()) return;
    Pause();
  }
  lock.lock();
}

Scheduler::Lock Scheduler::Locked() {
  Lock lock(mutex_, std::defer_lock);
  Acquire(lock);
  return lock;
}

bool Scheduler::Startable() const {
  return !queue_.empty() && queue_.front()->state_ == Work::State::kReady && !free_lanes_.empty();
}

bool Scheduler::HasLoneWork() const {
  return queue_.size() == 1 && std::ssize(free_lanes_) == lanes_;
}

// Spinning must not take a core from running work, or from a thread that is about to wake.
bool Scheduler::HasSpareCore(int waking) const {
  return cores_ > 1 && lanes_ - std::ssize(free_lanes_) + waking < cores_;
}

// Sees to it that a worker comes if there is work to start. That one calls the next.
void Scheduler::Announce() {
  if (stopping_) return;
  const bool startable = Startable();
  if (startable_.load(std::memory_order_relaxed) != startable) startable_ = startable;
  if (!startable || searching_ > 0) return;
  if (sleeping_ > 0) {
    wake_.notify_one();
  } else if (std::ssize(workers_) < lanes_) {
    static_cast<void>(Catch([&] { StartWorker(); }));
  }
}

void Scheduler::StartWorker() {
  workers_.push_back(StartThread([self = shared_from_this()] { self->Serve(); }));
  ++searching_;
}

void Scheduler::Serve() {
  Lock lock = Locked();
  --searching_;
  for (bool may_spin = false; !stopping_;) {
    if (Startable()) {
      naps_left_ = 0;
      RunNext(lock);
      may_spin = true;
    } else if (naps_left_ > 0 && !napping_) {
      --naps_left_;
      napping_ = true;
      Sleep(lock, kNap);
      napping_ = may_spin = false;
    } else if (may_spin && searching_ == 0 && HasSpareCore(waiting_ > 0 ? 1 : 0)) {
      ++searching_;
      lock.unlock();
      may_spin = SpinUntil([&] {
        if (!startable_.load(std::memory_order_relaxed)) return false;
        for (const Deadline end = After(kHeadStart); Deadline::clock::now() < end;) Pause();
        return startable_.load(std::memory_order_relaxed);
      });
      Acquire(lock);
      --searching_;
    } else {
      Sleep(lock, std::nullopt);
      may_spin = true;
    }
  }
}

void Scheduler::Sleep(Lock& lock, std::optional<std::chrono::microseconds> time) {
  ++sleeping_;
  time ? void(wake_.wait_for(lock, *time)) : wake_.wait(lock);
  --sleeping_;
}

// The lane is held until the callback returns, so that ordered work calls back in order.
void Scheduler::RunNext(Lock& lock) {
  Work& work = *queue_.front();
  const int lane = free_lanes_.back();
  free_lanes_.pop_back();
  Dequeue(work);
  work.state_ = Work::State::kRunning;
  Announce();
  // In a virtual machine, Linux often wakes a thread on a busy core while another is idle.
  const int core = os::CurrentCore();
  const bool crowded = core >= 0 && std::ranges::count(lane_cores_, core) > 0 &&
                       lanes_ - std::ssize(free_lanes_) <= cores_;
  lane_cores_[lane] = crowded ? -1 : core;
  lock.unlock();
  if (crowded) {
    os::LeaveCore(core);
    Acquire(lock);
    lane_cores_[lane] = os::CurrentCore();
    lock.unlock();
  }
  const Status status = work.Execute(lane);
  Acquire(lock);
  lane_cores_[lane] = -1;
  Complete(lock, work, status);
  free_lanes_.push_back(lane);
}

// Work is idle before anybody hears of it, so that whoever does may submit it again.
void Scheduler::Complete(Lock& lock, Work& work, const Status& status) {
  std::shared_ptr<Work> self = std::move(work.self_);
  std::shared_ptr<const Task::Callback> callback = work.callback_;
  std::vector<Fence> fences = std::exchange(work.output_fences_, {});
  work.input_fences_.clear();
  work.End(status);
  work.status_ = status;
  work.state_.store(Work::State::kIdle, std::memory_order_release);
  if (callback || !fences.empty()) {
    lock.unlock();
    SignalAndClose(fences);
    const Completion completion = {&work, completions};
    completions = &completion;
    if (callback) (*callback)(status);
    callback.reset();  // What it captured may own the task.
    completions = completion.outer;
    Acquire(lock);
  }
  --work.unsettled_;
  work.settled_.notify_all();
  if (self.use_count() == 1) {  // Freeing a model may call its owner's code.
    lock.unlock();
    self.reset();
    Acquire(lock);
  }
}

void Scheduler::Enqueue(Work& work) {
  work.place_ = work.spare_.begin();
  queue_.splice(queue_.end(), work.spare_);
}

void Scheduler::Dequeue(Work& work) {
  if (work.spare_.empty()) work.spare_.splice(work.spare_.end(), queue_, work.place_);
}

void Scheduler::Submit(Work& work, bool wake) {
  // A broken fence is left for the watcher, so that the task fails alike whenever it breaks.
  static_cast<void>(DropSignalled(work.input_fences_));
  const bool blocked = !work.input_fences_.empty();
  if (blocked && !ordered_) work.Anticipate();
  const Lock lock = Locked();
  if (work.retired_) {
    Fail(StatusCode::kInvalidArgument, "the task is finished, or its runner has been destroyed");
  }
  if (blocked) Watch(work);
  work.Begin();
  work.self_ = work.shared_from_this();
  ++work.unsettled_;
  work.state_ = blocked ? Work::State::kBlocked : Work::State::kReady;
  if (ordered_ || !blocked) Enqueue(work);
  if (!wake) return;
  const bool unheard = !work.callback_ && work.output_fences_.empty();  // But through Wait.
  if (!(napping_ && naps_left_ > 0 && HasLoneWork() && unheard)) Announce();
  work.submitted_ = Deadline::clock::now();
}

void Scheduler::Refuse(Work& work, const Status& status) {
  std::vector<Fence> fences = std::exchange(work.output_fences_, {});
  work.input_fences_.clear();
  {
    const Lock lock = Locked();
    work.End(status);
    work.status_ = status;
  }
  SignalAndClose(fences);
}

std::optional<Status> Scheduler::Wait(Work& work, std::optional<Deadline> deadline) {
  const int own = OwnCompletions(work);
  const auto settled = [&] { return work.unsettled_.load(std::memory_order_relaxed) == own; };
  Lock lock = Locked();
  if (!settled()) {
    const bool runs_it = !deadline && Startable() && queue_.front() == &work;
    const bool at_once = runs_it && Deadline::clock::now() - work.submitted_ < kAtOnce;
    naps_left_ = at_once && HasLoneWork() ? kNaps : 0;
    if (runs_it) RunNext(lock);
    Announce();
  }
  const auto late = [&] { return deadline && Deadline::clock::now() >= *deadline; };
  if (!settled() && HasSpareCore(Startable() ? 1 : 0) && !late()) {
    lock.unlock();
    SpinUntil([&] { return settled() || late(); });
    Acquire(lock);
  }
  while (!settled()) {
    if (late()) return std::nullopt;
    ++waiting_;
    deadline ? void(work.settled_.wait_until(lock, *deadline)) : work.settled_.wait(lock);
    --waiting_;
  }
  return work.status_;
}

void Scheduler::Cancel(Work& work) {
  Lock lock = Locked();
  if (work.state_ == Work::State::kIdle) return;
  if (work.state_ == Work::State::kRunning) return work.Interrupt();
  if (work.state_ == Work::State::kBlocked) Unwatch(work);
  Dequeue(work);
  Announce();
  Complete(lock, work, {StatusCode::kCancelled, "the task was cancelled before it started"});
}

void Scheduler::Retire(Work& work) {
  const Lock lock = Locked();
  work.retired_ = true;
}

void Scheduler::Watch(Work& work) {
  if (!poller_) {
    const auto poller = std::make_shared<os::Poller>();
    watcher_ = StartThread([self = shared_from_this(), poller] { self->WatchFences(poller); });
    poller_ = poller;
  }
  const int descriptor = work.input_fences_.back().descriptor();
  poller_->Add(descriptor);
  watched_[descriptor] = &work;
}

void Scheduler::Unwatch(Work& work) {
  const int descriptor = work.input_fences_.back().descriptor();
  poller_->Remove(descriptor);
  watched_.erase(descriptor);
}

void Scheduler::WatchFences(const std::shared_ptr<os::Poller>& poller) {
  for (;;) {
    const std::vector<int> descriptors = poller->Wait();
    Lock lock = Locked();
    if (stopping_) return;
    for (const int descriptor : descriptors) {
      // The number may be another fence's by now, so each is looked at again.
      const auto found = watched_.find(descriptor);
      if (found == watched_.end()) continue;
      Work& work = *found->second;
      Unwatch(work);
      Status status = DropSignalled(work.input_fences_);
      if (status.ok() && !work.input_fences_.empty()) status = Catch([&] { Watch(work); });
      if (!status.ok()) {
        Dequeue(work);
        Announce();
        Complete(lock, work, status);
      } else if (work.input_fences_.empty()) {
        work.Unblock();
        work.state_ = Work::State::kReady;
        if (!ordered_) Enqueue(work);
        Announce();
      }
    }
  }
}

}  // namespace twite::async
