// A kernel and its parameters as C++ source, and the headers that define it.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codegen/assets.h"
#include "graph/op.h"

namespace twite::codegen {

struct KernelSource {
  std::string type;  // As spelled inside namespace twite: "portable::Conv<...>".
  std::string initializer;
  std::set<std::string> headers;  // Asset paths.
  std::vector<int32_t> integers;  // The integer fields, in order.

  // "portable::Conv", for all instances of a template.
  std::string_view family() const { return std::string_view(type).substr(0, type.find('<')); }

  // The first field, which must be a struct of int32_t.
  template <typename Shape>
  Shape Leading() const {
    Shape shape;
    std::memcpy(&shape, integers.data(), sizeof(shape));
    return shape;
  }
};

// Nothing if only the host can run `op`.
std::optional<KernelSource> PrintKernel(const graph::Op& op);

// Where a header goes in a firmware folder: "twite/portable/conv.h".
std::string HeaderPath(std::string_view asset);

// Adds a header and all that it includes. They refer to each other by relative paths, so that they
// need no include path and the copies of two models do not get mixed.
void CopyHeader(std::string_view asset, Files& files);

}  // namespace twite::codegen
