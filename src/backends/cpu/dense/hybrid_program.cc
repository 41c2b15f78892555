#include "backends/cpu/dense/hybrid_program.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/math.h"

namespace twite::cpu {

void HybridProgram::StagePadded(const float* image, const simd::Grid& grid, int32_t first_row,
                                int32_t rows, uint8_t* codes) const {
  const int32_t zero = static_cast<int32_t>(grid.zero_point) + code_offset;
  const int32_t input_pitch = shape.columns.input * shape.input_channels;
  const int32_t before = std::min(shape.columns.pad * shape.input_channels, row_pitch);
  const int32_t width = std::min(input_pitch, row_pitch - before);
  for (int32_t i = 0; i < shape.rows.Span(rows); ++i, codes += row_pitch) {
    const int32_t y = shape.rows.Source(first_row, 0) + i;
    if (!shape.rows.Inside(y)) {
      std::memset(codes, zero, row_pitch);
      continue;
    }
    std::memset(codes, zero, before);
    kernels->quantize({image + y * input_pitch, codes + before, 1, width}, &grid, 0);
    std::memset(codes + before + width, zero, row_pitch - before - width);
  }
}

// `job` has the band's codes and output, and all of the packed weights.
void HybridProgram::Sweep(simd::HybridJob job, int32_t slice) const {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const simd::TileJob band = job;
  const size_t end = blocks.size() * (slice + 1) / slices;
  for (size_t index = blocks.size() * slice / slices; index < end; ++index) {
    const Block& block = blocks[index];
    job.output = band.output + block.first_channel * sizeof(float);
    job.channels = block.channels;
    for (int32_t segment = 0; segment < segments; ++segment) {
      job.input = band.input + block.input_offset + segment * taps[0].count * simd::kWordBytes;
      job.block = band.block + segment * segment_bytes + block.offset;
      job.residual = segment > 0 ? job.output : nullptr;
      job.real = segment + 1 < segments ? simd::FloatFinish{-kInfinity, kInfinity}
                                        : simd::FloatFinish{range.min, range.max};
      block.tile(job);
    }
  }
}

void HybridProgram::operator()(void* const* operands, ThreadPool* pool) const {
  const int32_t channels = shape.input_channels;
  const int32_t image_size = shape.rows.input * shape.columns.input * channels;
  const size_t output_pitch = sizeof(float) * shape.columns.output * shape.output_channels;
  const int32_t bands = DivideRoundingUp(shape.rows.output, band_height);
  for (size_t image = 0; image < static_cast<size_t>(shape.batch); ++image) {
    const float* const input = static_cast<const float*>(operands[kInput]) + image * image_size;
    simd::Grid whole = {};
    if (!per_pixel) kernels->measure({input, nullptr, 1, image_size}, &whole);

    ParallelFor(pool, bands * slices, [&](int32_t task, int thread) {
      const int32_t first = task / slices * band_height;
      const int32_t rows = std::min(band_height, shape.rows.output - first);
      uint8_t* const codes = static_cast<uint8_t*>(operands[kScratch]) + thread * scratch_bytes;
      auto* const grids = reinterpret_cast<simd::Grid*>(codes + code_bytes);
      if (per_pixel) {
        const simd::Runs runs = {input + first * channels, codes, rows, channels};
        kernels->measure(runs, grids);
        kernels->quantize(runs, grids, 1);
      } else {
        StagePadded(input, whole, first, rows, codes);
      }
      Sweep({{.input = codes,
              .output = static_cast<uint8_t*>(operands[kOutput]) +
                        (image * shape.rows.output + first) * output_pitch,
              .block = static_cast<const uint8_t*>(operands[kPacked]),
              .positions = positions.data(),
              .taps = taps.data(),
              .position_count = rows * shape.columns.output,
              .tap_count = static_cast<int32_t>(taps.size())},
             per_pixel ? grids : &whole,
             per_pixel ? 1 : 0},
            task % slices);
    });
  }
}

}  // namespace twite::cpu
