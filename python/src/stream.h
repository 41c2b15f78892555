// The state and the delegates that all signatures of a twite.Model share, and whose turn it is to
// use them. Make every call but TaskEnded with the GIL.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "twite/instance.h"

namespace twite::python {

// Outlives its stream if tasks do.
class Turns {
 public:
  // Waits for other threads' turns and, unless this one only submits, for the tasks in flight.
  // Raises on Ctrl-C, and in a child that was forked in the middle of a turn.
  void Take(bool wait_for_tasks);
  void Give();

  // During a turn.
  void TaskStarted();
  // On any thread.
  void TaskEnded();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool taken_ = false;
  int tasks_ = 0;
  int forks_ = 0;  // How many had happened when it was last taken.
};

class Turn {
 public:
  Turn(Turns& turns, bool wait_for_tasks) : turns_(turns) { turns.Take(wait_for_tasks); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { turns_.Give(); }

 private:
  Turns& turns_;
};

struct Stream {
  std::shared_ptr<Turns> turns = std::make_shared<Turns>();
  // Never runs. Every instance that uses the state is its sibling.
  std::optional<Instance> root;
  // Siblings that ended out of turn. The next turn destroys them.
  std::vector<Instance> retired;
};

}  // namespace twite::python
