// Padding, for the operators that have it as a first step.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ops/context.h"

namespace twite::ops {

// {before, after} for each of `axes` axes, from an input of shape [axes, 2]. None is negative.
std::vector<std::array<int32_t, 2>> KnownAmounts(const Context& context, int position, int axes);

// StableHLO's padding of one axis. A negative amount at an edge crops.
struct AxisPadding {
  int64_t low = 0;
  int64_t high = 0;
  int64_t interior = 0;  // Between each pair of elements.
};

// `paddings` has one unchecked entry for each axis. `fill` is one element, or absent for zero.
Value PadAndDilate(graph::Builder& builder, Value value, const std::vector<AxisPadding>& paddings,
                   const Value& fill);

}  // namespace twite::ops
