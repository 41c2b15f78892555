// Plans a microcontroller's RAM: which layers run in place or stream their rows, and where every
// buffer goes.
//
// Each way to run a chain of layers has a peak and a price in instructions. For a given peak the
// cheapest way through the model is a shortest path; trying a range of peaks gives the plans from
// which one is chosen.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "memory/placement.h"
#include "memory/streaming.h"

namespace twite::memory {

// One layer called whole, or a chain with its schedule.
struct Stage {
  Chain chain;
  std::optional<Schedule> schedule;
  size_t peak_bytes = 0;  // Of the placed buffers that are in use.
};

struct RamPlan {
  std::vector<Stage> stages;
  std::vector<Place> places;    // For each buffer.
  std::vector<size_t> sizes;    // For each buffer; less than its tensor's for a line buffer.
  std::vector<size_t> regions;  // The bytes used of each.
  double instructions = 0;      // An estimate.
};

class RamPlanner {
 public:
  // `workload` must outlive the planner.
  explicit RamPlanner(const Workload& workload);

  // In one region. It spends 1% more instructions only to save 15% of the RAM, counting
  // `other_bytes` that no plan changes.
  RamPlan Balanced(size_t other_bytes) const;

  RamPlan Smallest() const;

  // The fastest plan that fits.
  std::optional<RamPlan> Fastest(std::span<const size_t> regions) const;

  // One way to run a chain.
  struct Option {
    Chain chain;
    size_t local_bytes = 0;  // For all the buffers that live only within the chain.
    int output = -1;         // The buffer that `overlap` is for; its partner is a buffer too.
    Overlap overlap;
    size_t peak_bytes = 0;
    double instructions = 0;  // Beyond those of calling each layer whole.
  };

 private:
  using Route = std::vector<const Option*>;

  RamPlan PlaceTightly(const Route& route) const;

  const Workload& workload_;
  std::vector<Option> options_;  // In order of first layer.
  std::vector<Route> routes_;    // From the fastest to the smallest.
};

}  // namespace twite::memory
