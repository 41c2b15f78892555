// A plan joined to one instance's memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "graph/control.h"
#include "runtime/plan.h"
#include "runtime/state.h"

namespace twite::runtime {

// Holds the address of every operand, so that a run is a walk over a flat list.
class Executor final : private graph::Routines {
 public:
  // Where a run stopped early. The default means that it did not.
  struct Stop {
    portable::Fault fault = {};
    size_t step = 0;

    bool finished() const { return fault.code == portable::Fault::kNone; }
  };

  // A run ends with Fault::kCancelled once `cancelled` is set.
  Executor(std::shared_ptr<const Plan> plan, StateStore& state, const std::atomic<bool>& cancelled);

  const Plan& plan() const { return *plan_; }
  // Whether a run depends on earlier ones.
  bool stateful() const { return stateful_; }

  // Gives the temporaries and the state their memory. Doing so again allocates nothing.
  void Attach(std::byte* arena, StateStore& state);

  // Gives one of the graph's inputs or outputs its memory. All need some before a run.
  void Place(const graph::Value& value, std::byte* memory);

  Stop Run(graph::RunContext& context);

  // The same, adding each step's time to its entry in `seconds`.
  Stop RunTimed(graph::RunContext& context, std::span<double> seconds);

  // After a guard has missed, puts the state back as it was before the run.
  void Undo();

  // The first operand of a step.
  std::span<const std::byte> FirstOperand(size_t step) const;

  // In order of their steps.
  struct Lodger {
    size_t step;
    std::shared_ptr<graph::Resident> resident;
  };
  const std::vector<Lodger>& residents() const { return residents_; }

 private:
  struct Step {
    const graph::Op* op;
    void** operands;
  };
  // An operand that lies in an input or an output.
  struct Patch {
    graph::BufferId buffer;
    size_t offset;
    size_t operand;
  };
  // State that a run changes before its last guard.
  struct Backup {
    graph::BufferId buffer;  // -1 for a resident's memory.
    std::byte* memory;
    AlignedBytes copy;
  };

  void PlanBackups();
  template <typename RunStep>
  Stop Walk(size_t first, const RunStep& run_step) const;
  void Begin(graph::RunContext& context);
  portable::Fault Call(int routine, graph::RunContext& context) const override;

  std::shared_ptr<const Plan> plan_;
  const std::atomic<bool>& cancelled_;
  std::vector<void*> operands_;
  std::vector<Step> steps_;
  std::vector<Patch> patches_;  // Sorted by buffer.
  std::vector<Lodger> residents_;
  std::vector<std::pair<int, size_t>> routines_;  // Number and first step, sorted.
  std::vector<Backup> backups_;
  bool stateful_ = false;
};

}  // namespace twite::runtime
