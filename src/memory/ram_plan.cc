#include "memory/ram_plan.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/math.h"

namespace twite::memory {
namespace {

using Option = RamPlanner::Option;

constexpr size_t kLongestChain = 16;
constexpr int32_t kBands[] = {1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32};
// ln(0.85) / ln(1.01): see RamPlanner::Balanced.
constexpr double kWeightOfSpeed = 16;

size_t Aligned(size_t bytes) { return RoundUp(bytes, kDeviceAlignment); }

// The placed buffers that a chain's layers use, each once.
std::vector<int> BuffersOf(const Workload& workload, const Chain& chain) {
  std::vector<int> buffers;
  for (size_t i = chain.first; i <= chain.last; ++i) {
    const Layer& layer = workload.layers[i];
    buffers.insert(buffers.end(), layer.others.begin(), layer.others.end());
    for (const Image& image : layer.inputs) buffers.push_back(image.buffer);
    if (layer.output) buffers.push_back(layer.output->buffer);
  }
  std::ranges::sort(buffers);
  buffers.erase(std::unique(buffers.begin(), buffers.end()), buffers.end());
  std::erase_if(buffers, [&](int buffer) { return workload.buffers[buffer].bytes == 0; });
  return buffers;
}

bool IsLocal(const BufferLifetime& lifetime, const Chain& chain) {
  return lifetime.first_step >= chain.first && lifetime.last_step <= chain.last;
}

// The buffers that live only within a chain, laid out for one tick.
struct Locals {
  std::vector<int> buffers;
  std::vector<BufferLifetime> lifetimes;
  ArenaLayout layout;
};

Locals LayOutLocals(const Workload& workload, const Chain& chain,
                    const std::optional<Schedule>& schedule) {
  Locals locals;
  for (const int buffer : BuffersOf(workload, chain)) {
    BufferLifetime lifetime = workload.buffers[buffer];
    if (!IsLocal(lifetime, chain)) continue;
    bool outlives_tick = lifetime.first_step != lifetime.last_step;
    if (schedule) {
      const auto line = std::ranges::find(schedule->lines, buffer, &LineBuffer::buffer);
      if (line != schedule->lines.end()) {
        lifetime.bytes = line->bytes;
        outlives_tick = line->kept_bytes > 0;
      }
    }
    if (outlives_tick) lifetime = {lifetime.bytes, chain.first, chain.last};
    lifetime.first_step -= chain.first;
    lifetime.last_step -= chain.first;
    locals.buffers.push_back(buffer);
    locals.lifetimes.push_back(lifetime);
  }
  locals.layout = PlanArena(locals.lifetimes, kDeviceAlignment);
  return locals;
}

// The bytes that two buffers take together. Either direction must fit.
size_t JointBytes(const Overlap& overlap, size_t input, size_t output) {
  if (overlap.identical) return output;
  return std::clamp(input + std::max(overlap.lead, overlap.lag), output, input + output);
}

class OptionFinder {
 public:
  explicit OptionFinder(const Workload& workload)
      : workload_(workload), carried_(workload.layers.size() + 1) {
    for (const BufferLifetime& buffer : workload.buffers) {
      if (buffer.bytes == 0) continue;
      carried_[buffer.first_step + 1] += Aligned(buffer.bytes);
      carried_[buffer.last_step + 1] -= Aligned(buffer.bytes);
    }
    for (size_t i = 1; i < carried_.size(); ++i) carried_[i] += carried_[i - 1];
    born_.resize(workload.layers.size());
    for (const BufferLifetime& buffer : workload.buffers) {
      if (buffer.bytes > 0) born_[buffer.first_step].push_back(&buffer);
    }
  }

  std::vector<Option> FindAll() const {
    std::vector<Option> options;
    const std::vector<Layer>& layers = workload_.layers;
    for (size_t first = 0; first < layers.size(); ++first) {
      options.push_back(*Evaluate({first, first}));
      const size_t end = std::min(first + kLongestChain, layers.size());
      for (size_t last = first; last < end && layers[last].rows.taps > 0; ++last) {
        for (const int32_t band : kBands) {
          if (band >= layers[last].rows.output) break;
          if (const auto option = Evaluate({first, last, band})) options.push_back(*option);
        }
      }
    }
    return options;
  }

 private:
  std::optional<Option> Evaluate(const Chain& chain) const {
    Option option = {chain};
    std::optional<Schedule> down;
    std::optional<Schedule> up;
    // Only an overlap makes a chain go upward.
    const bool ordered =
        std::any_of(&workload_.layers[chain.first], &workload_.layers[chain.last] + 1,
                    [](const Layer& layer) { return layer.ordered; });
    if (chain.band > 0) {
      down = ScheduleRows(workload_, chain, false);
      up = ordered ? down : ScheduleRows(workload_, chain, true);
      if (!down || !up) return std::nullopt;
      option.instructions = std::max(down->instructions, up->instructions);
      option.local_bytes = LayOutLocals(workload_, chain, up).layout.bytes;
    }
    option.local_bytes =
        std::max(option.local_bytes, LayOutLocals(workload_, chain, down).layout.bytes);
    option.peak_bytes = carried_[chain.first] + option.local_bytes;
    for (size_t i = chain.first; i <= chain.last; ++i) {
      for (const BufferLifetime* buffer : born_[i]) {
        if (!IsLocal(*buffer, chain)) option.peak_bytes += Aligned(buffer->bytes);
      }
    }
    if (!ordered) option.peak_bytes -= FindOverlap(option, down, up);
    return option;
  }

  // Lets the last output overlap the input for which that saves most, and gives the saving.
  size_t FindOverlap(Option& option, const std::optional<Schedule>& down,
                     const std::optional<Schedule>& up) const {
    const Chain& chain = option.chain;
    const Layer& layer = workload_.layers[chain.last];
    if (!layer.output || !layer.output->whole) return 0;
    const BufferLifetime& output = workload_.buffers[layer.output->buffer];
    if (output.bytes == 0 || output.first_step != chain.last || IsLocal(output, chain)) return 0;
    size_t best = 0;
    for (const int buffer : BuffersOf(workload_, chain)) {
      const BufferLifetime& input = workload_.buffers[buffer];
      if (input.first_step >= chain.first || input.last_step > chain.last) continue;
      Overlap overlap = {.partner = buffer, .identical = !down};
      if (down) {
        const std::optional<size_t> lead = Headroom(workload_, chain, *down, buffer);
        if (!lead) continue;
        overlap.lead = Aligned(*lead);
        // Blocks end in padding, where the tensors do not.
        overlap.lag = Aligned(*Headroom(workload_, chain, *up, buffer) + Aligned(output.bytes) -
                              output.bytes);
      } else if (!layer.in_place || input.bytes != output.bytes ||
                 std::ranges::count(layer.others, buffer) > 0) {
        continue;
      }
      const size_t saving = Aligned(input.bytes) + Aligned(output.bytes) -
                            JointBytes(overlap, Aligned(input.bytes), Aligned(output.bytes));
      if (saving <= best) continue;
      best = saving;
      option.output = layer.output->buffer;
      option.overlap = overlap;
    }
    return best;
  }

  const Workload& workload_;
  std::vector<size_t> carried_;  // The bytes that earlier layers leave to each layer.
  std::vector<std::vector<const BufferLifetime*>> born_;
};

// The cheapest options that cover the layers and stay within `limit`. Empty if there are none.
std::vector<const Option*> CheapestRoute(const std::vector<Option>& options, size_t layers,
                                         size_t limit) {
  std::vector<double> prices(layers + 1, std::numeric_limits<double>::infinity());
  std::vector<const Option*> arrivals(layers + 1);
  prices[0] = 0;
  for (const Option& option : options) {
    const double price = prices[option.chain.first] + option.instructions;
    if (option.peak_bytes > limit || price >= prices[option.chain.last + 1]) continue;
    prices[option.chain.last + 1] = price;
    arrivals[option.chain.last + 1] = &option;
  }
  std::vector<const Option*> route;
  for (const Option* at = arrivals[layers]; at != nullptr; at = arrivals[at->chain.first]) {
    route.push_back(at);
  }
  std::ranges::reverse(route);
  return route;
}

size_t PeakOf(std::span<const Option* const> route) {
  size_t peak = 0;
  for (const Option* option : route) peak = std::max(peak, option->peak_bytes);
  return peak;
}

// A block for each buffer, then one for each stage's locals.
std::vector<Block> BlocksOf(const Workload& workload, std::span<const Option* const> route) {
  std::vector<size_t> stage_of;
  for (size_t i = 0; i < route.size(); ++i) stage_of.resize(route[i]->chain.last + 1, i);
  std::vector<Block> blocks;
  for (const BufferLifetime& buffer : workload.buffers) {
    Block& block = blocks.emplace_back();
    if (buffer.bytes == 0 || stage_of[buffer.first_step] == stage_of[buffer.last_step]) continue;
    block = {{Aligned(buffer.bytes), stage_of[buffer.first_step], stage_of[buffer.last_step]}};
    block.cold = buffer.first_step == 0;
  }
  for (size_t i = 0; i < route.size(); ++i) {
    if (route[i]->output >= 0) blocks[route[i]->output].overlap = route[i]->overlap;
    blocks.push_back({{route[i]->local_bytes, i, i}});
  }
  return blocks;
}

RamPlan Assemble(const Workload& workload, std::span<const Option* const> route,
                 const std::vector<Place>& places, size_t regions) {
  RamPlan plan = {.places = places, .regions = std::vector<size_t>(regions)};
  plan.places.resize(workload.buffers.size());
  for (const BufferLifetime& buffer : workload.buffers) plan.sizes.push_back(buffer.bytes);
  for (const Layer& layer : workload.layers) plan.instructions += layer.instructions;
  for (const Option* option : route) {
    const Place& home = places[workload.buffers.size() + plan.stages.size()];
    Stage& stage = plan.stages.emplace_back(Stage{option->chain, {}, option->peak_bytes});
    plan.instructions += option->instructions;
    if (option->chain.band > 0) {
      const bool upward =
          option->output >= 0 && places[option->output].offset + option->overlap.lead >
                                     places[option->overlap.partner].offset;
      stage.schedule = ScheduleRows(workload, option->chain, upward);
    }
    const Locals locals = LayOutLocals(workload, option->chain, stage.schedule);
    for (size_t i = 0; i < locals.buffers.size(); ++i) {
      plan.places[locals.buffers[i]] = {home.region, home.offset + locals.layout.offsets[i]};
      plan.sizes[locals.buffers[i]] = locals.lifetimes[i].bytes;
    }
  }
  for (size_t i = 0; i < plan.places.size(); ++i) {
    size_t& used = plan.regions[plan.places[i].region];
    used = std::max(used, plan.places[i].offset + Aligned(plan.sizes[i]));
  }
  return plan;
}

}  // namespace

RamPlanner::RamPlanner(const Workload& workload)
    : workload_(workload), options_(OptionFinder(workload).FindAll()) {
  for (size_t limit = SIZE_MAX;;) {
    Route route = CheapestRoute(options_, workload.layers.size(), limit);
    if (route.empty()) break;
    const size_t peak = PeakOf(route);
    routes_.push_back(std::move(route));
    if (peak == 0) break;
    limit = peak - 1 - peak / 200;
  }
}

RamPlan RamPlanner::PlaceTightly(const Route& route) const {
  std::vector<Place> places;
  for (const size_t offset : FitTightly(BlocksOf(workload_, route), PeakOf(route)).offsets) {
    places.push_back({0, offset});
  }
  return Assemble(workload_, route, places, 1);
}

RamPlan RamPlanner::Balanced(size_t other_bytes) const {
  const auto demerit = [&](size_t bytes, double instructions) {
    return std::log(static_cast<double>(bytes + other_bytes + 1)) +
           kWeightOfSpeed * std::log(instructions + 1);
  };
  RamPlan best = PlaceTightly(routes_[0]);
  const double plain = best.instructions;
  for (const Route& route : std::span(routes_).subspan(1)) {
    double instructions = plain;
    for (const Option* option : route) instructions += option->instructions;
    const double to_beat = demerit(best.regions[0], best.instructions);
    if (demerit(PeakOf(route), instructions) >= to_beat) continue;
    RamPlan plan = PlaceTightly(route);
    if (demerit(plan.regions[0], plan.instructions) < to_beat) best = std::move(plan);
  }
  return best;
}

RamPlan RamPlanner::Smallest() const {
  RamPlan best = PlaceTightly(routes_.back());
  for (auto route = routes_.rbegin() + 1;
       route != routes_.rend() && PeakOf(*route) < best.regions[0]; ++route) {
    RamPlan plan = PlaceTightly(*route);
    if (plan.regions[0] <= best.regions[0]) best = std::move(plan);
  }
  return best;
}

std::optional<RamPlan> RamPlanner::Fastest(std::span<const size_t> regions) const {
  size_t total = 0;
  for (const size_t bytes : regions) total += bytes;
  for (const Route& route : routes_) {
    if (PeakOf(route) > total) continue;
    if (RamPlan plan = PlaceTightly(route); plan.regions[0] <= regions[0]) {
      plan.regions.resize(regions.size());
      return plan;
    }
    if (const auto places = Fit(BlocksOf(workload_, route), regions)) {
      return Assemble(workload_, route, *places, regions.size());
    }
  }
  return std::nullopt;
}

}  // namespace twite::memory
