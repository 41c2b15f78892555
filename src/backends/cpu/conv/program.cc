#include "backends/cpu/conv/program.h"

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

}  // namespace

inline const uint8_t* ConvProgram::Stage(const uint8_t* image, const Band& band, const Slice& slice,
                                         uint8_t* scratch) const {
  if (staging == Staging::kNone) return image + ptrdiff_t{band.first_input_row} * input_pitch;
  const int32_t rows = patterns[band.pattern].staged_rows;
  if (staging == Staging::kCopy) {
    simd::CopyRowsJob job = copy;
    job.image.data = image;
    job.first_row = band.first_input_row;
    job.rows = rows;
    stager->copy_rows(job, scratch);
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

template <typename Job>
void ConvProgram::SetPrefetch(void* const* operands, int32_t image, size_t number, Job& job) const {
  const Fetch fetch = image == 0 && number < fetches.size() ? fetches[number] : Fetch();
  job.prefetch = reinterpret_cast<uintptr_t>(operands[kPacked + fetch.layers_ahead]) + fetch.offset;
  job.prefetch_step = fetch.step;
}

void ConvProgram::Slide(void* const* operands, int32_t image, const Band& band,
                        const Slice& slice) const {
  simd::SlidingJob job = sliding;
  job.image.data = static_cast<const uint8_t*>(operands[kInput]) + image * input_image_bytes;
  job.output = static_cast<uint8_t*>(operands[kOutput]) + image * output_image_bytes +
               band.output_offset + slice.first_input_byte;
  job.blocks = static_cast<const uint8_t*>(operands[kPacked]) + blocks[slice.first_block].offset;
  job.block_count = slice.end_block - slice.first_block;
  job.first_tap += slice.first_input_byte;
  job.run_bytes = slice.input_bytes;
  job.first_row = band.first_input_row;
  job.rows = band.rows;
  job.int8 = int8;
  job.real = real;
  SetPrefetch(operands, image, band.first_job + (&slice - slices.data()), job);
  slider(job);
}

void ConvProgram::RunTask(void* const* operands, int32_t image, const Band& band,
                          const Slice& slice, int thread) const {
  if (slider != nullptr) return Slide(operands, image, band, slice);
  const auto operand = [&](Operand which) { return static_cast<uint8_t*>(operands[which]); };
  uint8_t* const scratch = operand(kScratch) + thread * scratch_bytes;
  const uint8_t* const input =
      Stage(operand(kInput) + image * input_image_bytes, band, slice, scratch);
  const size_t band_offset = image * output_image_bytes + band.output_offset;

  simd::TileJob job = {.int8 = int8, .real = real};
  const std::vector<Sweep>& sweeps = patterns[band.pattern].sweeps;
  size_t job_number = band.first_job + slice.first_block * sweeps.size();
  int32_t summed_offset = -1;
  for (int32_t index = slice.first_block; index < slice.end_block; ++index) {
    const Block& block = blocks[index];
    const size_t output_offset =
        band_offset + static_cast<size_t>(block.first_channel) * element_size;
    job.input = input + block.input_offset;
    job.output = operand(kOutput) + output_offset;
    job.block = operand(kPacked) + block.offset;
    job.channels = block.channels;
    if (operands[kResidual] != nullptr) job.residual = operand(kResidual) + output_offset;
    if (!exact.empty()) {
      job.adjust = exact[index].lanes.empty() ? nullptr : RescaleExactLanes;
      job.adjust_context = &exact[index];
    }
    for (const Sweep& sweep : sweeps) {
      SetPrefetch(operands, image, job_number++, job);
      job.positions = sweep.positions.data();
      job.position_count = static_cast<int32_t>(sweep.positions.size());
      job.taps = sweep.taps.data();
      job.tap_count = static_cast<int32_t>(sweep.taps.size());
      // Such a convolution has one sweep, so a group's blocks share the terms.
      if (input_sum_factor != 0 && summed_offset != block.input_offset) {
        auto* const terms = reinterpret_cast<int32_t*>(scratch + staged_bytes);
        int8_kernels->sum_inputs(job, input_sum_factor, terms);
        job.position_terms = terms;
        summed_offset = block.input_offset;
      }
      block.tile(job);
    }
  }
}

void ConvProgram::Run(void* const* operands, ThreadPool* pool) const {
  if (pool == nullptr) {
    for (int32_t image = 0; image < images; ++image) {
      for (const Band& band : bands) {
        for (const Slice& slice : slices) RunTask(operands, image, band, slice, 0);
      }
    }
    return;
  }
  const auto band_count = static_cast<int32_t>(bands.size());
  const auto slice_count = static_cast<int32_t>(slices.size());
  ParallelFor(pool, images * band_count * slice_count, [&](int32_t task, int thread) {
    const int32_t band = task / slice_count;
    RunTask(operands, band / band_count, bands[band % band_count], slices[task % slice_count],
            thread);
  });
}

}  // namespace twite::cpu
