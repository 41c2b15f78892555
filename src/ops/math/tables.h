// The tables of kernels/portable/interpolate.h.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/portable/interpolate.h"

namespace twite::ops {

// The scale and zero point of int16 codes.
struct Int16Codes {
  float scale;
  int32_t zero_point;
};

// For portable::SampledFunction. The output's zero point sets only the width of its range.
std::vector<int16_t> SampleFunction(const std::function<float(float)>& function, Int16Codes input,
                                    Int16Codes output);

// For portable::Int16Logistic and portable::Int16Tanh.
std::vector<uint16_t> SigmoidTable();

// What those two do first to a code of this scale, which is positive.
portable::SigmoidInput SigmoidInputFor(float scale);

}  // namespace twite::ops
