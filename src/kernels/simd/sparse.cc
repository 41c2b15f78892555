#include "kernels/simd/sparse.h"

#include "kernels/simd/dot/float_finish.h"

namespace twite::simd {
namespace {

constexpr ptrdiff_t kPlaneBytes = ptrdiff_t{kPlaneVectors} * kVectorBytes;
constexpr int kMostVectors = kRegisters == 32 ? kPlaneVectors : 3;

using Square = FloatVector[kLanes][1];

HWY_INLINE void Transpose(Square& rows) {
  TWITE_UNROLL
  for (int width = kLanes; width > 1; width /= 2) {
    FloatVector dealt[kLanes];
    TWITE_UNROLL
    for (int i = 0; i < kLanes; i += 2) {
      dealt[i / 2] = hn::ConcatEven(Floats(), rows[i + 1][0], rows[i][0]);
      dealt[(kLanes + i) / 2] = hn::ConcatOdd(Floats(), rows[i + 1][0], rows[i][0]);
    }
    TWITE_UNROLL
    for (int i = 0; i < kLanes; ++i) rows[i][0] = dealt[i];
  }
}

HWY_INLINE void StoreFloatVector(FloatVector vector, uint8_t* to) {
  hn::StoreU(vector, Floats(), reinterpret_cast<float*>(to));
}

// One vector of pixels, from `input` at their first channel.
HWY_NOINLINE void ToPlanes(const uint8_t* input, const Position* pixels, int channels,
                           uint8_t* planes) {
  for (; channels > 0; channels -= kLanes, input += kVectorBytes, planes += kLanes * kPlaneBytes) {
    const int bytes = HWY_MIN(channels * kWordBytes, kVectorBytes);
    Square square;
    TWITE_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i][0] = LoadFloats(input + pixels[i].input, bytes);
    Transpose(square);
    TWITE_UNROLL
    for (int i = 0; i < kLanes; ++i) StoreFloatVector(square[i][0], planes + i * kPlaneBytes);
  }
}

HWY_NOINLINE void FromPlanes(const uint8_t* planes, const Position* pixels, TileJob job) {
  job.positions = pixels;
  for (int32_t left = job.channels; left > 0; left -= kLanes, planes += kLanes * kPlaneBytes) {
    Square square;
    TWITE_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i][0] = FloatStep::LoadSum(planes + i * kPlaneBytes);
    Transpose(square);
    job.channels = HWY_MIN(left, kLanes);
    FinishFloats(job, 0, square);
    job.output += kVectorBytes;
    job.narrow.bytes -= kVectorBytes;
    if (job.residual != nullptr) job.residual += kVectorBytes;
    if (job.real.slopes != nullptr) job.real.slopes += kLanes;
  }
}

struct Chunk {
  const uint8_t* inputs;
  uint8_t* sums;
  const float* biases;  // Null if the sums have begun.
  const SparseGroup* groups;
  const SparseGroup* groups_end;
};

// Gives the step after the last.
template <int kVectors>
const SparseStep* Multiply(const Chunk& chunk, const SparseStep* step) {
  const uint8_t* const inputs = chunk.inputs;
  for (const SparseGroup* group = chunk.groups; group != chunk.groups_end; ++group) {
    FloatVector sums[kSparseGroup][kVectors];
    TWITE_UNROLL
    for (int i = 0; i < kSparseGroup; ++i) {
      const uint8_t* const plane = chunk.sums + group->outputs[i] * kPlaneBytes;
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[i][v] = chunk.biases != nullptr ? hn::Set(Floats(), chunk.biases[group->outputs[i]])
                                             : FloatStep::LoadSum(plane + v * kVectorBytes);
      }
    }
    for (const SparseStep* const end = step + group->steps; step != end; ++step) {
      TWITE_UNROLL
      for (int i = 0; i < kSparseGroup; ++i) {
        // The mask is for steps that come from a package, which is not trusted.
        const uint8_t* plane = inputs + (step->planes[i] & (kSparseChunk - 1) * kPlaneBytes);
        const auto weight =
            FloatStep::BroadcastActivation(reinterpret_cast<const uint8_t*>(&step->weights[i]));
        TWITE_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          FloatStep::Accumulate(sums[i][v], weight, FloatStep::LoadSum(plane + v * kVectorBytes));
        }
      }
    }
    TWITE_UNROLL
    for (int i = 0; i < kSparseGroup; ++i) {
      uint8_t* const plane = chunk.sums + group->outputs[i] * kPlaneBytes;
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) StoreFloatVector(sums[i][v], plane + v * kVectorBytes);
    }
  }
  return step;
}

void RunVectors(const TileJob& job, const SparseLayout& layout, uint8_t* scratch,
                const Position* pixels, int vectors) {
  static constexpr decltype(&Multiply<1>) kMultiply[] = {Multiply<1>, Multiply<2>, Multiply<3>,
                                                         Multiply<kMostVectors>};
  const auto* const biases = reinterpret_cast<const float*>(job.block);
  const auto* step = reinterpret_cast<const SparseStep*>(biases + layout.outputs);
  Chunk chunk = {scratch, scratch + kSparseChunk * kPlaneBytes, biases, nullptr, layout.groups};
  for (ptrdiff_t first = 0; first < layout.inputs; first += kSparseChunk) {
    for (ptrdiff_t v = 0; v < vectors; ++v) {
      ToPlanes(job.input + first * kWordBytes, pixels + v * kLanes,
               HWY_MIN(layout.inputs - first, kSparseChunk), scratch + v * kVectorBytes);
    }
    chunk.groups = chunk.groups_end;
    chunk.groups_end += layout.outputs / kSparseGroup;
    step = kMultiply[vectors - 1](chunk, step);
    chunk.biases = nullptr;
  }
  for (ptrdiff_t v = 0; v < vectors; ++v)
    FromPlanes(chunk.sums + v * kVectorBytes, pixels + v * kLanes, job);
}

// The positions come in whole vectors; the last may repeat.
void Run(const TileJob& job, const SparseLayout& layout, uint8_t* scratch) {
  const Position* pixels = job.positions;
  int32_t left = job.position_count / kLanes;
  for (int32_t turns = (left + kMostVectors - 1) / kMostVectors; turns > 0; --turns) {
    const int vectors = left / turns;
    RunVectors(job, layout, scratch, pixels, vectors);
    pixels += ptrdiff_t{vectors} * kLanes;
    left -= vectors;
  }
}

}  // namespace

template <>
const SparseKernels& CompiledFor<SparseKernels, kTargetIsa>() {
  static constexpr SparseKernels kKernels = {kLanes, Run};
  return kKernels;
}

}  // namespace twite::simd
