// What the operators that call subgraphs share.
#pragma once

#include <string_view>
#include <vector>

#include "ops/context.h"

namespace twite::ops {

// The node's options. Without them it would name no subgraph, so their absence is an error.
template <typename Options>
Options CallOptions(const Context& context) {
  Require(std::any_cast<Options>(&context.op().options) != nullptr,
          "the options that name its subgraphs are missing");
  return context.options<Options>();
}

// The node's inputs from position `first` on.
std::vector<Value> Arguments(const Context& context, int first = 0);

// Makes a subgraph's results the node's outputs.
void SetResults(const Context& context, const std::vector<Value>& results);

// Fails unless `value` is one element of this type.
void RequireScalar(const Value& value, std::string_view role, DataType element);

}  // namespace twite::ops
