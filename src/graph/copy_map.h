// A strided copy that writes its result in order, as a function from a place in the result to the
// place in the source that it comes from. With it a pass can ask how an axis lies in the source.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "kernels/portable/copy.h"

namespace twite::graph {

// A copy's loops with its run as one more, innermost first.
std::vector<portable::Copy::Loop> LoopsOf(const portable::Copy& copy);

// All is in elements, and counts from where the copy's operands point.
class CopyMap {
 public:
  // Nothing unless `node`, which may be null, is such a copy.
  static std::optional<CopyMap> Of(const Node* node);

  // They are the digits of a place in the result.
  const std::vector<portable::Copy::Loop>& digits() const { return digits_; }
  int32_t count() const;
  int64_t Source(int64_t place) const;

  // The source's stride along an axis of the result whose own stride is `inner`, if it has just
  // one. It is 0 for an extent of 1.
  std::optional<int32_t> Stride(int64_t inner, int32_t extent) const;

  // The map from the source to the result, if the copy takes each of count() neighbours once.
  std::optional<CopyMap> Inverse() const;

 private:
  std::vector<portable::Copy::Loop> digits_;
};

}  // namespace twite::graph
