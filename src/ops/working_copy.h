// Copies around memory that is updated in place.
#pragma once

#include "graph/builder.h"
#include "graph/movement.h"

namespace twite::ops {

// What `value` holds now, whatever happens to it later.
inline graph::Value Snapshot(graph::Builder& builder, const graph::Value& value) {
  graph::Value copy = builder.Temporary(value);
  graph::CopyInto(builder, value, copy);
  return copy;
}

// Memory that a kernel may update in place, as it may not an input or a constant.
inline graph::Value WorkingCopy(graph::Builder& builder, const graph::Value& value) {
  graph::Value copy = builder.Temporary(value);
  builder.graph().buffers[copy.buffer].overwritten = true;
  graph::CopyInto(builder, value, copy);
  return copy;
}

}  // namespace twite::ops
