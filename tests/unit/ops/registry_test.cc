#include "ops/registry.h"

#include <gtest/gtest.h>

#include <set>

namespace twite::ops {
namespace {

// LiteRT has a kernel for every code but five, and for only some of StableHLO's.
bool LiteRtRegisters(Builtin code) {
  using enum tflite::Builtin;
  const std::set absent = {CUSTOM, DELEGATE, PLACEHOLDER_FOR_GREATER_OP_CODES, CONCAT_EMBEDDINGS,
                           CALL};
  const std::set stablehlo = {STABLEHLO_ADD,
                              STABLEHLO_MULTIPLY,
                              STABLEHLO_MAXIMUM,
                              STABLEHLO_MINIMUM,
                              STABLEHLO_AND,
                              STABLEHLO_SHIFT_LEFT,
                              STABLEHLO_PAD,
                              STABLEHLO_GATHER,
                              STABLEHLO_SCATTER,
                              STABLEHLO_REDUCE_WINDOW,
                              STABLEHLO_RNG_BIT_GENERATOR,
                              STABLEHLO_COMPOSITE,
                              STABLEHLO_CASE};
  return Name(code).starts_with("STABLEHLO") ? stablehlo.contains(code) : !absent.contains(code);
}

TEST(Registry, DefinesEveryOperatorThatLiteRtRegisters) {
  int registered = 0;
  for (int number = 0; number <= static_cast<int>(Builtin::STABLEHLO_CASE); ++number) {
    const auto code = static_cast<Builtin>(number);
    if (!LiteRtRegisters(code)) continue;
    ++registered;
    EXPECT_NE(FindDefinition({.code = code}), nullptr) << Name(code);
  }
  EXPECT_EQ(registered, 172);
}

}  // namespace
}  // namespace twite::ops
