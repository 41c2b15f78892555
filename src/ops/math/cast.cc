// CAST, and the parts of complex numbers. Only common pairs of types have a kernel; the others go
// by way of a wider type that holds the value exactly.
#include <array>
#include <cstring>

#include "base/limits.h"
#include "graph/derived.h"
#include "graph/movement.h"
#include "kernels/portable/convert.h"
#include "kernels/portable/functions.h"
#include "kernels/simd/halves.h"
#include "kernels/simd/isa.h"
#include "ops/math/emit.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

using portable::Identity;

// Weights run to megabytes. The conversion is exact, so any instruction set may do it.
void WidenFloat16(std::span<const uint16_t> halves, std::byte* out) {
  auto* const reals = reinterpret_cast<float*>(out);
  size_t done = 0;
  if (simd::Available(simd::kBaselineIsa)) {
    done = halves.size() - halves.size() % simd::HalfKernels::kBlock;
    simd::KernelsFor<simd::HalfKernels>(simd::kBaselineIsa).widen(halves.data(), done, reals);
  }
  for (; done < halves.size(); ++done) reals[done] = portable::FromFloat16()(halves[done]);
}

Value WidenFloat16Constant(graph::Builder& builder, const Value& value) {
  const graph::LazyBytes halves = builder.graph().Lazy(value);
  return builder.Constant(
      {kFloat32, value.shape},
      graph::Defer(graph::Recipe("widen", halves), 2 * halves.size(),
                   [halves](std::byte* out) { WidenFloat16(halves.as<uint16_t>(), out); }));
}

// From float32, float64, int32 or int64.
template <typename From>
Value FromWide(graph::Builder& builder, const Value& value, DataType to) {
  const auto emit = [&]<typename To>(To, auto operation) {
    return EmitUnary<From, To>(builder, operation, value, {to});
  };
  if (to == kBool) return emit(uint8_t{}, portable::IsNonZero());
  if (to == kFloat32) return emit(float{}, Identity());
  if (to == kFloat64) return emit(double{}, Identity());
  if (to == kFloat16 || to == kBFloat16) {
    const Value real = Cast(builder, value, kFloat32);
    return to == kFloat16 ? EmitUnary<float, uint16_t>(builder, portable::ToFloat16(), real, {to})
                          : EmitUnary<float, uint16_t>(builder, portable::ToBFloat16(), real, {to});
  }
  if (to != kUInt64) WorkingType(to);  // Refuses what is not a number.
  const int bits = BitsPerElement(to);
  if constexpr (std::is_floating_point_v<From>) {
    if (to == kInt32) return emit(int32_t{}, portable::Truncate<int32_t>());
    if (bits == 64) return emit(int64_t{}, portable::Truncate<int64_t>());
    return Cast(builder, Cast(builder, value, WorkingType(to)), to);
  } else {
    if (bits == 8) return emit(uint8_t{}, Identity());
    if (bits == 16) return emit(uint16_t{}, Identity());
    return bits == 32 ? emit(int32_t{}, Identity()) : emit(int64_t{}, Identity());
  }
}

// From an integer of 8 or 16 bits.
template <typename From>
Value FromNarrow(graph::Builder& builder, const Value& value, DataType to) {
  if (to == kFloat32) return EmitUnary<From, float>(builder, Identity(), value, {to});
  return Cast(builder, EmitUnary<From, int32_t>(builder, Identity(), value, {kInt32}), to);
}

Value CastReal(graph::Builder& builder, const Value& value, DataType to) {
  switch (value.element) {
    case kBool:
      return FromNarrow<uint8_t>(
          builder, EmitUnary<uint8_t>(builder, portable::IsNonZero(), value, {kUInt8}), to);
    case kInt8:
      return FromNarrow<int8_t>(builder, value, to);
    case kUInt8:
      return FromNarrow<uint8_t>(builder, value, to);
    case kInt16:
      return FromNarrow<int16_t>(builder, value, to);
    case kUInt16:
      return FromNarrow<uint16_t>(builder, value, to);
    case kInt32:
      return FromWide<int32_t>(builder, value, to);
    case kUInt32:
      return Cast(builder, EmitUnary<uint32_t, int64_t>(builder, Identity(), value, {kInt64}), to);
    case kInt64:
      return FromWide<int64_t>(builder, value, to);
    case kFloat32:
      return FromWide<float>(builder, value, to);
    case kFloat64:
      return FromWide<double>(builder, value, to);
    case kFloat16:
      return Cast(builder,
                  builder.Fold(value) ? WidenFloat16Constant(builder, value)
                                      : EmitUnary<uint16_t, float>(builder, portable::FromFloat16(),
                                                                   value, {kFloat32}),
                  to);
    case kBFloat16:
      return Cast(builder,
                  EmitUnary<uint16_t, float>(builder, portable::FromBFloat16(), value, {kFloat32}),
                  to);
    default:
      Unsupported("a cast from {} to {} is not implemented", value.element, to);
  }
}

DataType PartType(const Value& complex) {
  return complex.element == kComplex64 ? kFloat32 : kFloat64;
}

// Part 0 is the real one.
Value ComplexPart(graph::Builder& builder, const Value& value, int32_t part) {
  const Shape pairs = {static_cast<int32_t>(value.count()), 2};
  CheckShape(pairs);
  return graph::Slice(builder, Retyped(value, PartType(value)).View(pairs), 1, part, 1)
      .View(value.shape);
}

template <int32_t kPart>
void LowerComplexPart(const Context& context) {
  context.SetOutput(0, ComplexPart(context.builder(), context.Input(0), kPart));
}

void LowerComplexAbs(const Context& context) {
  const Value input = context.Input(0);
  const auto emit = [&]<typename Real>(Real) {
    return EmitUnary<portable::Complex<Real>, Real>(context.builder(), portable::Magnitude(), input,
                                                    {PartType(input)});
  };
  context.SetOutput(0, input.element == kComplex64 ? emit(float{}) : emit(double{}));
}

void LowerCast(const Context& context) {
  TensorType declared = context.OutputType(0, {});
  if (context.file_output(0).element == kUInt8) declared.element = kUInt8;
  context.SetOutput(0, Cast(context.builder(), context.RawInput(0), declared.element));
}

}  // namespace

Value Cast(graph::Builder& builder, const Value& value, DataType element) {
  Value plain = value;
  plain.quantization = {};
  if (value.element == element) return plain;
  if (value.element == kComplex64) return Cast(builder, ComplexPart(builder, plain, 0), element);
  if (element != kComplex64) return CastReal(builder, plain, element);
  const Value column =
      Cast(builder, plain, kFloat32).View({static_cast<int32_t>(value.count()), 1});
  return Retyped(graph::Pad(builder, column, {{0, 0}, {0, 1}}), kComplex64).View(value.shape);
}

Definitions CastOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::CAST,
       LowerCast,
       {kBool, kInt8, kUInt8, kInt16, kUInt16, kInt32, kUInt32, kInt64, kFloat16, kBFloat16,
        kFloat32, kFloat64, kComplex64, kInt2, kInt4, kUInt4}},
      {Builtin::REAL, LowerComplexPart<0>, {kComplex64, kComplex128}},
      {Builtin::IMAG, LowerComplexPart<1>, {kComplex64, kComplex128}},
      {Builtin::COMPLEX_ABS, LowerComplexAbs, {kComplex64, kComplex128}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
