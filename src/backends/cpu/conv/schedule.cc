#include "backends/cpu/conv/schedule.h"

#include <algorithm>

#include "base/math.h"

namespace twite::cpu {

ConvProgram EmptyProgram(const ConvProblem& problem) {
  const portable::ConvShape& shape = problem.widening.shape;
  ConvProgram program;
  program.images = shape.batch;
  program.element_size = problem.element_size;
  program.input_pitch = shape.columns.input * shape.input_channels * problem.element_size;
  program.input_image_bytes = static_cast<size_t>(shape.rows.input) * program.input_pitch;
  program.output_image_bytes = static_cast<size_t>(shape.rows.output) * shape.columns.output *
                               shape.output_channels * problem.element_size;
  const simd::ImageRows image = {nullptr, shape.rows.input, program.input_pitch, problem.input_flip,
                                 problem.input_fill};
  program.copy.image = image;
  program.interleave.image = image;
  return program;
}

int32_t BandHeight(int32_t rows, int32_t limit, int32_t step, int threads) {
  const int32_t bands = RoundUp(DivideRoundingUp(rows, std::max(limit / step, 1) * step), threads);
  return RoundUp(DivideRoundingUp(rows, bands), step);
}

}  // namespace twite::cpu
