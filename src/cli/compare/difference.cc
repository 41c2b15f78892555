#include "cli/compare/difference.h"

#include <algorithm>

namespace twite::cli {

void Difference::Add(const io::Array& reference, const io::Array& candidate) {
  ++runs_;
  if (reference.type.shape != candidate.type.shape) {
    error_ = largest_ = INFINITY;
    return;
  }
  const std::vector<double> wanted = io::RealValues(reference);
  const std::vector<double> found = io::RealValues(candidate);
  count_ += std::ssize(wanted);
  if (std::ranges::max_element(wanted) - wanted.begin() ==
      std::ranges::max_element(found) - found.begin()) {
    ++same_best_;
  }

  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::isfinite(wanted[i])) {
      signal_ += wanted[i] * wanted[i];
      low_ = std::min(low_, wanted[i]);
      high_ = std::max(high_, wanted[i]);
    }
    if (wanted[i] == found[i] || (std::isnan(wanted[i]) && std::isnan(found[i]))) continue;
    const double gap = std::isnan(wanted[i] - found[i]) ? INFINITY : std::abs(wanted[i] - found[i]);
    ++unequal_;
    error_ += gap * gap;
    largest_ = std::max(largest_, gap);
  }

  if (!io::IsQuantized(candidate.type) || candidate.type.quantization.scales.size() > 1) return;
  const std::vector<double> stored = io::RealValues(io::FromRealValues(candidate.type, wanted));
  for (size_t i = 0; i < wanted.size(); ++i) {
    const double gap = std::abs(wanted[i] - stored[i]);
    if (!std::isfinite(gap)) continue;
    // Softmax and the like reach exactly one step past their range, which does no harm.
    const bool outside = gap > 1.001 * candidate.type.scale();
    (outside ? clipping_ : rounding_) += gap * gap;
    clipped_ += outside ? 1 : 0;
  }
}

double Difference::clipped() const {
  return count_ == 0 ? 0 : static_cast<double>(clipped_) / static_cast<double>(count_);
}

}  // namespace twite::cli
