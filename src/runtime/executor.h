// A plan joined to one instance's memory.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/plan.h"
#include "runtime/state.h"

namespace twite::runtime {

// Owns the arena, and the address of every operand, so that a run is a walk over a flat list.
class Executor {
 public:
  // Where a run stopped early. The default means that it did not.
  struct Stop {
    portable::Fault fault = {};
    size_t step = 0;
  };

  Executor(std::shared_ptr<const Plan> plan, StateStore& state);

  const Plan& plan() const { return *plan_; }

  // Gives one of the graph's inputs or outputs its memory. All need some before a run.
  void Place(const graph::Value& value, std::byte* memory);

  Stop Run(graph::RunContext& context) const;

  // The same, adding each step's time to its entry in `seconds`.
  Stop RunTimed(graph::RunContext& context, std::span<double> seconds) const;

 private:
  struct Step {
    const graph::Op* op;
    void* const* operands;
  };
  // An operand that lies in an input or an output.
  struct Patch {
    graph::BufferId buffer;
    size_t offset;
    size_t operand;
  };

  template <typename RunStep>
  Stop Walk(const RunStep& run_step) const;

  std::shared_ptr<const Plan> plan_;
  AlignedBytes arena_;
  std::vector<void*> operands_;
  std::vector<Step> steps_;
  std::vector<Patch> patches_;  // Sorted by buffer.
};

}  // namespace twite::runtime
