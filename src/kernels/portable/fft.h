// Fast Fourier transforms of floats, for lengths that are powers of two.
//
// Complex numbers are pairs of floats, real part first. The twiddles for length n are the n / 2
// complex numbers exp(-2 pi i k / n); ops/image/fft.h makes them. `Real` is float, or a vector
// of floats to do several transforms at once.
#pragma once

#include <stdint.h>

#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// Transforms `length` complex numbers in place. They are `stride` numbers apart, and the twiddles
// are those of `length * twiddle_step`.
template <typename Real>
void ComplexFft(Real* data, int32_t length, int64_t stride, const float* twiddles,
                int32_t twiddle_step) {
  for (int32_t i = 1, reversed = 0; i < length; ++i) {
    int32_t bit = length / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
    for (int32_t part = 0; part < 2 && i < reversed; ++part) {
      const Real kept = data[i * stride + part];
      data[i * stride + part] = data[reversed * stride + part];
      data[reversed * stride + part] = kept;
    }
  }
  for (int32_t half = 1; half < length; half *= 2) {
    const int32_t step = length / half * twiddle_step;
    for (int32_t k = 0; k < half; ++k) {
      const float cosine = twiddles[k * step];
      const float sine = twiddles[k * step + 1];
      for (int32_t i = k; i < length; i += 2 * half) {
        Real* even = data + i * stride;
        Real* odd = even + half * stride;
        const Real real = odd[0] * cosine - odd[1] * sine;
        const Real imaginary = odd[0] * sine + odd[1] * cosine;
        odd[0] = even[0] - real;
        odd[1] = even[1] - imaginary;
        even[0] += real;
        even[1] += imaginary;
      }
    }
  }
}

// A real transform is a complex one of half the length, on the even and odd samples as real and
// imaginary parts. This goes from the bins of that to the real transform's (`sign` 1) or, with both
// sides conjugated, back (`sign` -1). It leaves bin 0 alone.
template <typename Real>
void Untangle(Real* bins, int32_t length, const float* twiddles, float sign) {
  for (int32_t k = 2; k <= length / 2; k += 2) {
    Real* low = bins + k;
    Real* high = bins + length - k;
    const Real even_real = 0.5F * (low[0] + high[0]);
    const Real even_imaginary = 0.5F * (low[1] - high[1]);
    const Real odd_real = 0.5F * (low[1] + high[1]);
    const Real odd_imaginary = 0.5F * (high[0] - low[0]);
    const float cosine = twiddles[k] * sign;
    const float sine = twiddles[k + 1];
    const Real real = odd_real * cosine - odd_imaginary * sine;
    const Real imaginary = odd_real * sine + odd_imaginary * cosine;
    low[0] = even_real + real;
    low[1] = sign * (even_imaginary + imaginary);
    high[0] = even_real - real;
    high[1] = sign * (imaginary - even_imaginary);
  }
}

// From `length` samples, at least 2, to length / 2 + 1 complex bins.
template <typename Real>
void RealFftInPlace(Real* data, int32_t length, const float* twiddles) {
  ComplexFft(data, length / 2, 2, twiddles, 2);
  Untangle(data, length, twiddles, 1);
  data[length] = data[0] - data[1];
  data[0] += data[1];
  data[1] = data[length + 1] = Real{};
}

// Each row of `input_length` samples is cut or zero-padded to `length`, and gives length / 2 + 1
// complex bins.
struct RealFft {
  int32_t rows;
  int32_t input_length;
  int32_t length;

  void Run(const float* input, const float* twiddles, float* output) const {
    const int32_t floats = length / 2 * 2 + 2;
    const int32_t samples = Min(input_length, length);
    for (int32_t row = 0; row < rows; ++row, input += input_length, output += floats) {
      for (int32_t i = 0; i < floats; ++i) output[i] = i < samples ? input[i] : 0;
      if (length > 1) RealFftInPlace(output, length, twiddles);
    }
  }
};

// From rows of length / 2 + 1 complex bins to rows of `length` samples; `length` is at least 2.
struct InverseRealFft {
  int32_t rows;
  int32_t length;

  void Run(const float* input, const float* twiddles, float* output) const {
    const float scale = 2.0F / static_cast<float>(length);
    for (int32_t row = 0; row < rows; ++row, input += length + 2, output += length) {
      for (int32_t i = 2; i < length; ++i) output[i] = input[i];
      output[0] = 0.5F * (input[0] + input[length]);
      output[1] = 0.5F * (input[length] - input[0]);
      Untangle(output, length, twiddles, -1);
      ComplexFft(output, length / 2, 2, twiddles, 2);
      for (int32_t i = 0; i < length; ++i) output[i] *= i % 2 == 0 ? scale : -scale;
    }
  }
};

// Transforms the middle axis of complex [batch, length, columns].
struct ColumnFft {
  int32_t batch;
  int32_t length;
  int32_t columns;

  void Run(const float* input, const float* twiddles, float* output) const {
    const int64_t stride = int64_t{2} * columns;
    for (int32_t i = 0; i < batch; ++i, output += length * stride) {
      for (int64_t j = 0; j < length * stride; ++j) output[j] = *input++;
      for (int64_t j = 0; j < stride; j += 2) ComplexFft(output + j, length, stride, twiddles, 1);
    }
  }
};

}  // namespace portable
}  // namespace twite
