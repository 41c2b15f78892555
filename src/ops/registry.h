// The table of operator definitions.
//
// Each source file under ops/ defines a few related operators and ends with their table:
//
//   Definitions PoolOperators() {
//     static constexpr Definition kDefinitions[] = {
//         {Builtin::MAX_POOL_2D, LowerMaxPool, {kFloat32, kInt8, kUInt8, kInt16}},
//     };
//     return kDefinitions;
//   }
//
// and its folder's list.inc names that function.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "ops/context.h"

namespace twite::ops {

using tflite::Builtin;
using enum DataType;

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<DataType> types) {
    for (const DataType type : types) bits_ |= 1U << static_cast<int>(type);
  }

  static constexpr TypeSet Any() {
    TypeSet all = {};
    all.bits_ = ~0U;
    return all;
  }

  constexpr bool Has(DataType type) const { return (bits_ >> static_cast<int>(type) & 1) != 0; }

  constexpr TypeSet operator|(TypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  uint32_t bits_ = 0;
};

// A built-in code, or a custom operator's name.
struct OperatorKey {
  constexpr OperatorKey(Builtin builtin) : code(builtin) {}
  constexpr OperatorKey(const char* name) : code(Builtin::CUSTOM), custom_name(name) {}

  Builtin code;
  std::string_view custom_name;
};

struct Definition {
  OperatorKey key;
  void (*lower)(const Context& context);
  // The element types, as the file declares them, that the operator takes at `typed_input`, or at
  // its first output if that is -1. They are checked before `lower` is called.
  TypeSet types;
  int typed_input = 0;
};

using Definitions = std::span<const Definition>;

const std::vector<const Definition*>& AllDefinitions();

// Null if there is none.
const Definition* FindDefinition(const tflite::Operator& op);

}  // namespace twite::ops
