// TensorFlow's float audio features.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/fft.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// From audio [sample, channel] to [channel, frame, bin].
struct Spectrogram {
  int32_t channels;
  int32_t frames;
  int32_t stride;
  bool squared;
  RealFft fft;  // Of one frame.

  int32_t bins() const { return fft.length / 2 + 1; }

  // The scratch operands hold one frame and its transform.
  void Run(const float* audio, const float* window, const float* twiddles, float* frame,
           float* spectrum, float* output) const {
    for (int32_t channel = 0; channel < channels; ++channel) {
      for (int32_t index = 0; index < frames; ++index) {
        const float* samples = audio + index * stride * channels + channel;
        for (int32_t i = 0; i < fft.input_length; ++i) frame[i] = samples[i * channels] * window[i];
        fft.Run(frame, twiddles, spectrum);
        for (const float* bin = spectrum; bin != spectrum + 2 * bins(); bin += 2) {
          const float energy = bin[0] * bin[0] + bin[1] * bin[1];
          *output++ = squared ? energy : sqrtf(energy);
        }
      }
    }
  }
};

// The logarithms of triangular filters over magnitudes, from a squared spectrogram. Each bin in use
// lies in a band, where channel band - 1 falls and channel band rises.
struct LogMelBank {
  int32_t frames;
  int32_t bins;
  int32_t first_bin;
  int32_t used_bins;
  int32_t channels;

  void Run(const float* energies, const int32_t* bands, const float* falling, float* output) const {
    for (int32_t frame = 0; frame < frames; ++frame, energies += bins, output += channels) {
      for (int32_t i = 0; i < channels; ++i) output[i] = 0;
      for (int32_t i = 0; i < used_bins; ++i) {
        const float magnitude = sqrtf(energies[first_bin + i]);
        if (bands[i] > 0) output[bands[i] - 1] += magnitude * falling[i];
        if (bands[i] < channels) output[bands[i]] += magnitude * (1 - falling[i]);
      }
      for (int32_t i = 0; i < channels; ++i) output[i] = logf(Max(output[i], 1e-12F));
    }
  }
};

}  // namespace portable
}  // namespace twite
