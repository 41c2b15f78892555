#include "cli/output/placement.h"

#include <algorithm>
#include <map>

namespace twite::cli {
namespace {

constexpr size_t kMaxListed = 10;

struct Tally {
  std::map<std::string, int> kernels;
  std::vector<std::string> origins;

  void Add(const PlacementInfo& placed) {
    ++kernels[placed.kernel.substr(0, placed.kernel.find('<'))];
    if (origins.empty() || origins.back() != placed.origin) origins.push_back(placed.origin);
  }

  std::string Kernels() const {
    std::vector<std::string> parts;
    parts.reserve(kernels.size());
    for (const auto& [kernel, count] : kernels) parts.push_back(Format("{} {}", count, kernel));
    return Join(parts);
  }
};

}  // namespace

std::string SummarizePlacements(const PlanInfo& plan) {
  size_t taken = 0;
  int pieces = 0;
  double work = 0;
  double work_taken = 0;
  for (const PlacementInfo& placed : plan.placements) {
    work += static_cast<double>(placed.multiply_accumulates);
    if (placed.piece < 0) continue;
    ++taken;
    work_taken += static_cast<double>(placed.multiply_accumulates);
    pieces = std::max(pieces, placed.piece + 1);
  }
  return Format("{} of {}{}, in {}", taken, Counted(plan.placements.size(), "kernel"),
                work > 0 ? Format(" and {} of the multiplies", Percent(work_taken / work)) : "",
                Counted(pieces, "piece"));
}

void PrintPlacements(const PlanInfo& plan) {
  std::map<int, Tally> pieces;
  std::map<std::string, Tally> declined;
  for (const PlacementInfo& placed : plan.placements) {
    (placed.piece < 0 ? declined[placed.reason] : pieces[placed.piece]).Add(placed);
  }
  for (const auto& [piece, tally] : pieces) {
    if (piece == static_cast<int>(kMaxListed)) {
      Print("And {} more on {}; --json lists them all.", pieces.size() - kMaxListed, plan.backend);
      break;
    }
    PrintParagraph(Format("Piece {} on {}: {}", piece, plan.backend, tally.Kernels()), 0, 4);
    Print("  from {}", Shorten(tally.origins.front(), 90));
    if (tally.origins.size() > 1) Print("  to   {}", Shorten(tally.origins.back(), 90));
  }
  for (const auto& [reason, tally] : declined) {
    PrintParagraph(Format("On the CPU, as {}: {}", reason, tally.Kernels()), 0, 4);
    const size_t listed = std::min(tally.origins.size(), kMaxListed);
    for (size_t i = 0; i < listed; ++i) Print("  at {}", Shorten(tally.origins[i], 95));
    if (tally.origins.size() > listed) Print("  and {} more", tally.origins.size() - listed);
  }
  if (!plan.placements.empty()) Print("");
}

}  // namespace twite::cli
