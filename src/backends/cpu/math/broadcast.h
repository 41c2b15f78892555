// Arithmetic on the loops of an elementwise node. An input is 0 or 1.
#pragma once

#include <cstdint>

#include "kernels/portable/elementwise.h"

namespace twite::cpu {

inline portable::BroadcastShape Flat(int32_t count) { return {1, {{count, 1, 1}}}; }

inline int32_t CountOf(const portable::BroadcastShape& shape) {
  int32_t count = 1;
  for (int loop = 0; loop < shape.rank; ++loop) count *= shape.loops[loop].extent;
  return count;
}

inline int32_t StrideOf(const portable::BroadcastShape::Loop& loop, int input) {
  return input == 0 ? loop.a_stride : loop.b_stride;
}

// The element of an input that goes with element `place` of the output.
inline int32_t SourceAt(const portable::BroadcastShape& shape, int input, int32_t place) {
  int32_t source = 0;
  for (int loop = 0; loop < shape.rank; place /= shape.loops[loop++].extent) {
    source += place % shape.loops[loop].extent * StrideOf(shape.loops[loop], input);
  }
  return source;
}

// Adds an outer loop, merged with the last if it can be. False if there is no room.
inline bool AddLoop(portable::BroadcastShape& shape, portable::BroadcastShape::Loop loop) {
  if (shape.rank == 0) shape = Flat(1);
  portable::BroadcastShape::Loop& inner = shape.loops[shape.rank - 1];
  if (loop.extent == 1) return true;
  if (inner.extent == 1) {
    inner = loop;
  } else if (loop.a_stride == inner.a_stride * inner.extent &&
             loop.b_stride == inner.b_stride * inner.extent) {
    inner.extent *= loop.extent;
  } else if (shape.rank < portable::kMaxBroadcastRank) {
    shape.loops[shape.rank++] = loop;
  } else {
    return false;
  }
  return true;
}

}  // namespace twite::cpu
