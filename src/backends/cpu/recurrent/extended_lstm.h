// portable::ExtendedInt8Lstm with its products and curves in vectors. Its options and its rescaling
// are a small part of the work, and stay the portable kernel's.
#pragma once

#include "backends/cpu/recurrent/packing.h"
#include "kernels/portable/lstm_cells.h"
#include "kernels/simd/isa.h"
#include "kernels/simd/series_curves.h"

namespace twite::cpu {

// Takes the operands of portable::Lstm. Both matrices are packed, and their offsets are as in
// simd::Int8Recurrence. The scratch operands have the sizes given below.
class ExtendedLstm {
 public:
  ExtendedLstm(const portable::ExtendedInt8Lstm& lstm, simd::PackedMatrix weights,
               simd::PackedMatrix projection, simd::Isa isa);

  size_t sum_bytes() const;
  size_t work_bytes() const { return kLists * list_ * sizeof(int16_t); }

  void operator()(void* const* operands, ThreadPool* pool) const;

 private:
  // For a cell that is handed the curves' results.
  struct NoCurves {
    static constexpr bool kExtended = true;

    static int32_t Tanh(int32_t x, const uint16_t* /*table*/) { return x; }
    static int32_t TanhOfMemory(int32_t x, const uint16_t* /*table*/) { return x; }
  };

  // The working memory has a list for each gate, and then these.
  enum { kCurvedMemory = portable::kLstmGates, kHidden, kStaged, kLists };

  int16_t* List(void* const* operands, int index) const;
  void OpenGate(void* const* operands, int32_t gate, const int16_t* projected,
                const int16_t* memory) const;
  void Step(void* const* operands, const int16_t* projected, int8_t* state, int16_t* memory) const;
  void Multiply(void* const* operands, simd::PackedMatrix matrix, int position, const int8_t* codes,
                int32_t count) const;

  portable::RecurrentShape shape_;
  GateRows rows_;
  size_t list_;  // The units or the outputs, in whole vectors of any type.
  portable::IntegerCell<int8_t, int32_t, NoCurves> cell_;
  portable::SeriesCurves memory_curve_;
  simd::PackedMatrix weights_;
  simd::PackedMatrix projection_;
  const simd::Int8RecurrentKernels* products_;
  const simd::SeriesCurveKernels* curves_;
};

}  // namespace twite::cpu
