#include "stream.h"

#include <chrono>

#include "base/forks.h"
#include "convert.h"

namespace twite::python {
namespace {

constexpr std::chrono::milliseconds kBetweenSignalChecks{50};

}  // namespace

void Turns::Take(bool wait_for_tasks) {
  if (const int forks = ForkCount(); forks_ != forks) [[unlikely]] {
    if (taken_ || tasks_ > 0) {
      Raise(PyExc_RuntimeError,
            "the process was forked while this model was running, so its state is lost; load the "
            "model again");
    }
    forks_ = forks;
  }
  const auto take = [&] {
    if (taken_ || (wait_for_tasks && tasks_ > 0)) return false;
    taken_ = true;
    return true;
  };
  if (const std::scoped_lock lock(mutex_); take()) return;
  while (!WithoutGil([&] {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, kBetweenSignalChecks, take);
  })) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

void Turns::Give() {
  const std::scoped_lock lock(mutex_);
  taken_ = false;
  changed_.notify_all();
}

void Turns::TaskStarted() {
  const std::scoped_lock lock(mutex_);
  ++tasks_;
}

void Turns::TaskEnded() {
  const std::scoped_lock lock(mutex_);
  --tasks_;
  changed_.notify_all();
}

}  // namespace twite::python
