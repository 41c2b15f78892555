#include "ops/control/calls.h"

namespace twite::ops {

std::vector<Value> Arguments(const Context& context, int first) {
  std::vector<Value> arguments;
  for (int i = first; i < context.input_count(); ++i) arguments.push_back(context.Input(i));
  return arguments;
}

void SetResults(const Context& context, const std::vector<Value>& results) {
  Require(std::ssize(results) == context.output_count(),
          "its subgraph gives {} outputs, but the node has {}", results.size(),
          context.output_count());
  for (int i = 0; i < context.output_count(); ++i) context.SetOutput(i, results[i]);
}

void RequireScalar(const Value& value, std::string_view role, DataType element) {
  Require(value.element == element && value.count() == 1, "the {} is {}; it must be one {}", role,
          value, element);
}

}  // namespace twite::ops
