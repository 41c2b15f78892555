#include "backends/cpu/conv/program.h"

#include <cmath>

#include "base/math.h"

namespace twite::cpu {
namespace {

// Leaves each such lane's result in place of its sum; its vector scale is then 1.
void RescaleExactLanes(const void* context, int32_t* sums, int rows) {
  const auto& exact = *static_cast<const ExactLanes*>(context);
  for (int row = 0; row < rows; ++row, sums += exact.row_length) {
    for (const auto& [index, multiplier] : exact.lanes) {
      sums[index] = portable::Clamp(portable::Rescale(sums[index], multiplier), -256, 256);
    }
  }
}

// All chunks but the last leave bare sums in the output.
void RunChunk(const Block& block, simd::TileJob job, int32_t chunk, int32_t chunks) {
  job.resumes = chunk > 0;
  if (chunk + 1 < chunks) {
    job.residual = nullptr;
    job.real = {-INFINITY, INFINITY};
  }
  block.tile(job);
}

}  // namespace

inline const uint8_t* ConvProgram::Stage(const ImageMemory& memory, const Band& band,
                                         const Slice& slice) const {
  const uint8_t* const image = memory.input;
  uint8_t* const scratch = memory.scratch;
  if (staging == Staging::kNone) return image + ptrdiff_t{band.first_input_row} * input_pitch;
  const int32_t rows = patterns[band.pattern].staged_rows;
  if (staging == Staging::kCopy) {
    simd::CopyRowsJob job = copy;
    job.image.data = image;
    job.first_row = band.first_input_row;
    job.rows = rows;
    stager->copy_rows(job, scratch);
  } else if (staging == Staging::kBalance) {
    simd::BalanceJob job = balance.job;
    job.input =
        reinterpret_cast<const float*>(image + ptrdiff_t{band.first_input_row} * input_pitch);
    job.factors =
        static_cast<const float*>(*memory.packed) + balance.factors_offset / sizeof(float);
    job.pixels = static_cast<int32_t>(patterns[band.pattern].sweeps[0].positions.size());
    balance.stage(job, scratch);
  } else {
    simd::InterleaveRowsJob job = interleave;
    job.image.data = image + slice.first_input_byte;
    job.first_rows = plane_rows.data();
    job.base_row = band.first_input_row;
    job.planes = rows;
    job.run_bytes = slice.input_bytes;
    stager->interleave_rows(job, scratch);
  }
  return scratch;
}

inline size_t ConvProgram::InResidual(size_t output_offset) const {
  return narrow.channels == 0 ? output_offset : output_offset / narrow.of * narrow.channels;
}

template <typename Job>
void ConvProgram::SetPrefetch(const ImageMemory& memory, size_t number, Job& job) const {
  const Fetch fetch = memory.prefetches && number < fetches.size() ? fetches[number] : Fetch();
  job.prefetch = reinterpret_cast<uintptr_t>(memory.packed[fetch.layers_ahead]) + fetch.offset;
  job.prefetch_step = fetch.step;
}

void ConvProgram::Slide(const ImageMemory& memory, const Band& band, const Slice& slice) const {
  simd::SlidingJob job = sliding;
  job.image.data = memory.input;
  job.output = memory.output + band.output_offset + slice.first_input_byte;
  job.blocks = static_cast<const uint8_t*>(*memory.packed) + blocks[slice.first_block].offset;
  job.block_count = slice.end_block - slice.first_block;
  job.first_tap += slice.first_input_byte;
  job.run_bytes = slice.input_bytes;
  job.first_row = band.first_input_row;
  job.rows = band.rows;
  job.int8 = int8;
  job.real = real;
  SetPrefetch(memory, band.first_job + (&slice - slices.data()), job);
  slider(job);
}

void ConvProgram::RunTask(const ImageMemory& memory, const Band& band, const Slice& slice) const {
  if (slider != nullptr) return Slide(memory, band, slice);
  const uint8_t* const input = Stage(memory, band, slice);

  simd::TileJob job = {.int8 = int8, .real = real};
  const uint8_t* const residual =
      tiles_add ? memory.residual + InResidual(band.output_offset) : nullptr;
  if (narrow.channels != 0) {
    job.narrow.scale = static_cast<int32_t>(DivideRoundingUp(
        int64_t{narrow.channels} << simd::NarrowResidual::kFractionBits, narrow.of));
  }
  const std::vector<TileSweep>& sweeps = patterns[band.pattern].sweeps;
  size_t job_number = band.first_job + slice.first_block * sweeps.size();
  int32_t summed_offset = -1;
  for (int32_t index = slice.first_block; index < slice.end_block; ++index) {
    const Block& block = blocks[index];
    const size_t output_offset =
        band.output_offset + static_cast<size_t>(block.first_channel) * element_size;
    job.input = input + block.input_offset;
    job.output = memory.output + output_offset;
    job.block = static_cast<const uint8_t*>(*memory.packed) + block.offset;
    job.channels = block.channels;
    if (tiles_add) {
      job.residual = residual + static_cast<size_t>(block.first_channel) * element_size;
      job.narrow.bytes = (narrow.channels - block.first_channel) * element_size;
    }
    if (!slopes.empty()) job.real.slopes = &slopes[block.first_channel];
    if (!exact.empty()) {
      job.adjust = exact[index].lanes.empty() ? nullptr : RescaleExactLanes;
      job.adjust_context = &exact[index];
    }
    for (const TileSweep& sweep : sweeps) {
      SetPrefetch(memory, job_number++, job);
      // Staging multiplies nothing while it waits for the next band, so the last block fetches it.
      if (staging == Staging::kBalance && job.prefetch_step == 0 && index + 1 == slice.end_block &&
          &band != &bands.back()) {
        job.prefetch = reinterpret_cast<uintptr_t>(memory.input) +
                       ptrdiff_t{band.first_input_row + band.rows} * input_pitch;
        job.prefetch_step = block.tile_rows * simd::kWordBytes;
      }
      job.positions = sweep.positions.data();
      job.position_count = static_cast<int32_t>(sweep.positions.size());
      job.taps = sweep.taps.data();
      job.tap_count = static_cast<int32_t>(sweep.taps.size());
      // Such a convolution has one sweep, so a group's blocks share the terms.
      if (input_sum_factor != 0 && summed_offset != block.input_offset) {
        auto* const terms = reinterpret_cast<int32_t*>(memory.scratch + staged_bytes);
        int8_kernels->sum_layer_inputs(job, input_sum_factor, terms);
        job.position_terms = terms;
        summed_offset = block.input_offset;
      }
      if (sparse.kernels != nullptr) {
        sparse.kernels->run(job, {sparse.inputs, sparse.outputs, sparse.groups.data()},
                            memory.scratch);
      } else if (chunks == 1) {
        block.tile(job);
      } else {
        RunChunk(block, job, sweep.chunk, chunks);
      }
    }
  }
}

inline void ConvProgram::Conclude(const ImageMemory& memory, const Band& band) const {
  if (epilogue.empty()) return;
  epilogue.Run(memory.output + band.output_offset,
               memory.residual != nullptr ? memory.residual + band.output_offset : nullptr,
               band.rows * output_pitch);
}

inline void ConvProgram::RunBand(const ImageMemory& memory, const Band& band) const {
  for (const Slice& slice : slices) RunTask(memory, band, slice);
  Conclude(memory, band);
}

ImageMemory ConvProgram::ImageAt(ImageMemory memory, int32_t image) const {
  if (image == 0) return memory;
  if (memory.input != nullptr) memory.input += image * input_image_bytes;
  if (memory.output != nullptr) memory.output += image * output_image_bytes;
  if (memory.residual != nullptr) memory.residual += InResidual(image * output_image_bytes);
  memory.prefetches = false;
  return memory;
}

void ConvProgram::RunStrip(const ImageMemory& memory, int32_t strip) const {
  for (int32_t band = strip_starts[strip]; band < strip_starts[strip + 1]; ++band) {
    RunBand(memory, bands[band]);
  }
}

void ConvProgram::operator()(void* const* operands, ThreadPool* pool) const {
  const auto operand = [&](Operand which) { return static_cast<uint8_t*>(operands[which]); };
  const ImageMemory first = {operand(kInput), operand(kOutput), operand(kResidual),
                             operand(kScratch), operands + kPacked};
  if (pool == nullptr) {
    for (int32_t image = 0; image < images; ++image) {
      const ImageMemory memory = ImageAt(first, image);
      for (const Band& band : bands) RunBand(memory, band);
    }
    return;
  }
  const auto band_count = static_cast<int32_t>(bands.size());
  const auto parts = static_cast<int32_t>(slices.size());
  ParallelFor(pool, images * band_count * parts, [&](int32_t task, int thread) {
    const int32_t band = task / parts;
    ImageMemory memory = ImageAt(first, band / band_count);
    memory.scratch += thread * scratch_bytes;
    if (parts == 1) return RunBand(memory, bands[band % band_count]);
    RunTask(memory, bands[band % band_count], slices[task % parts]);
  });
  if (parts == 1 || epilogue.empty()) return;
  ParallelFor(pool, images * band_count, [&](int32_t band, int /*thread*/) {
    Conclude(ImageAt(first, band / band_count), bands[band % band_count]);
  });
}

}  // namespace twite::cpu
