// A tuned convolution, as tables: everything that its run needs but the operands.
//
// The output is cut into bands of rows whose input fits in cache, and the channels into slices.
// One task is a band of one slice: it stages its input if need be, then sweeps each block of the
// slice over the band.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/conv/blocks.h"
#include "backends/cpu/conv/epilogue.h"
#include "base/thread_pool.h"
#include "kernels/portable/requantize.h"
#include "kernels/simd/dot/sliding.h"
#include "kernels/simd/dot/tiles.h"
#include "kernels/simd/paired.h"
#include "kernels/simd/sparse.h"
#include "kernels/simd/staging.h"

namespace twite::cpu {

// Positions that have the same taps. A deep filter takes several sweeps, each of one chunk of the
// input's channels, so that the weights in use stay in cache while the next ones arrive.
struct TileSweep {
  std::vector<simd::Position> positions;
  std::vector<simd::Tap> taps;
  int32_t chunk = 0;
};

// What all bands of one height, and with the same borders, share.
struct BandPattern {
  std::vector<TileSweep> sweeps;
  int32_t staged_rows = 0;  // Or planes, when interleaving.
};

struct RowRange {
  int32_t first = 0;
  int32_t end = 0;

  int32_t size() const { return end - first; }
  bool empty() const { return end <= first; }
};

struct Band {
  int32_t first_input_row = 0;  // Negative in the padding.
  int32_t pattern = 0;          // Sliding has none.
  ptrdiff_t output_offset = 0;
  int32_t rows = 0;
  size_t first_job = 0;  // A job is one sweep of one block, or the slide of one slice.
};

// Neighbouring blocks. When interleaving, those that read one slab of channels.
struct Slice {
  int32_t first_block = 0;
  int32_t end_block = 0;
  int32_t first_input_byte = 0;
  int32_t input_bytes = 0;
};

// The channels of a block that the vector code cannot rescale exactly.
struct ExactLanes {
  struct Lane {
    int32_t index;
    portable::Multiplier multiplier;
  };
  int32_t row_length = 0;
  std::vector<Lane> lanes;
};

// What one job prefetches: see backends/cpu/conv/prefetch.h.
struct Fetch {
  int32_t offset = 0;
  uint8_t layers_ahead = 0;
  uint8_t step = 0;
};

enum class Staging { kNone, kCopy, kInterleave, kBalance };

// Where one image's data lies. The first three point at row 0.
struct ImageMemory {
  const uint8_t* input;
  uint8_t* output;
  const uint8_t* residual;
  uint8_t* scratch;
  void* const* packed;
  bool prefetches = true;
};

struct ConvProgram {
  // kPacked is followed by the packed weights of the next layers, which are only prefetched.
  static constexpr int kLayersAhead = 2;
  enum Operand { kInput, kOutput, kResidual, kScratch, kPacked };

  int32_t images = 0;
  size_t input_image_bytes = 0;
  size_t output_image_bytes = 0;
  int32_t element_size = 0;
  int32_t input_pitch = 0;
  size_t output_pitch = 0;

  std::vector<Band> bands;
  std::vector<int32_t> strip_starts;  // The first band of each strip, then the end.
  std::vector<BandPattern> patterns;
  std::vector<Slice> slices;
  std::vector<Block> blocks;
  int32_t chunks = 1;
  std::vector<Fetch> fetches;  // For the first jobs of the first image.

  // If set, it does each band in place of the tiles.
  simd::SlidingFunction slider = nullptr;
  simd::SlidingJob sliding = {};

  // If there are kernels, they do the one block in place of its tile.
  struct {
    const simd::SparseKernels* kernels = nullptr;
    int32_t inputs = 0;
    int32_t outputs = 0;
    std::vector<simd::SparseGroup> groups;
  } sparse;

  Staging staging = Staging::kNone;
  const simd::StagingKernels* stager = nullptr;
  simd::CopyRowsJob copy = {};
  simd::InterleaveRowsJob interleave = {};
  std::vector<int32_t> plane_rows;
  struct {
    decltype(simd::PairedKernels::stage) stage = nullptr;
    size_t factors_offset = 0;  // In the packed bytes.
    simd::BalanceJob job = {};
  } balance;

  // Each thread's scratch holds the staged band, then the position terms.
  size_t staged_bytes = 0;
  size_t scratch_bytes = 0;

  simd::Int8Finish int8 = {};
  simd::FloatFinish real = {};
  // For weights with a zero point: sums also get this times the sum of their inputs.
  int32_t input_sum_factor = 0;
  const simd::Int8Kernels* int8_kernels = nullptr;
  std::vector<ExactLanes> exact;  // One for each block, or none at all.

  // See Fusion.
  bool tiles_add = false;
  struct {
    int32_t channels = 0;  // Of the residual; 0 if it has as many as the output.
    int32_t of = 0;
  } narrow;
  std::vector<float> slopes;
  Epilogue epilogue;

  void operator()(void* const* operands, ThreadPool* pool) const;

  // Null pointers stay null.
  ImageMemory ImageAt(ImageMemory first, int32_t image) const;
  void RunStrip(const ImageMemory& memory, int32_t strip) const;

 private:
  template <typename Job>
  void SetPrefetch(const ImageMemory& memory, size_t number, Job& job) const;
  size_t InResidual(size_t output_offset) const;
  void RunBand(const ImageMemory& memory, const Band& band) const;
  void Conclude(const ImageMemory& memory, const Band& band) const;
  void RunTask(const ImageMemory& memory, const Band& band, const Slice& slice) const;
  void Slide(const ImageMemory& memory, const Band& band, const Slice& slice) const;
  const uint8_t* Stage(const ImageMemory& memory, const Band& band, const Slice& slice) const;
};

}  // namespace twite::cpu
