// The fixed-point steps from a frame of audio to its features, in the order of their use. Unsigned
// arithmetic wraps, as it does in TFLite Micro.
#pragma once

#include <stdint.h>

#include "kernels/portable/fault.h"
#include "kernels/portable/fixed_point.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// The number of bits that `value`, which is not 0, needs.
inline int32_t BitWidth(uint32_t value) { return 32 - LeadingZeros(value); }

struct SignalWindow {
  int32_t frames;
  int32_t size;
  int32_t shift;

  void Run(const int16_t* input, const int16_t* weights, int16_t* output) const {
    for (int32_t frame = 0; frame < frames; ++frame) {
      for (int32_t i = 0; i < size; ++i) {
        const int32_t product = (*input++ * weights[i]) >> shift;
        *output++ = static_cast<int16_t>(Clamp<int32_t>(product, INT16_MIN, INT16_MAX));
      }
    }
  }
};

// Shifts a frame left until its peak fills 15 bits, and gives the shift.
struct SignalAutoScale {
  int32_t size;

  void Run(const int16_t* input, int16_t* output, int32_t* shift) const {
    // As in the reference, a sample of -32768 wraps the peak, which then starts over.
    int16_t peak = 0;
    for (int32_t i = 0; i < size; ++i) {
      if (input[i] > peak) {
        peak = input[i];
      } else if (-input[i] > peak) {
        peak = static_cast<int16_t>(-input[i]);
      }
    }
    const int32_t bits = peak > 0 ? 15 - BitWidth(static_cast<uint32_t>(peak)) : 0;
    for (int32_t i = 0; i < size; ++i) output[i] = static_cast<int16_t>(input[i] * (1 << bits));
    *shift = bits;
  }
};

// Squared magnitudes of the bins in [begin, end), and zeros for the others.
struct SignalEnergy {
  int32_t bins;
  int32_t begin;
  int32_t end;

  void Run(const int16_t* spectrum, uint32_t* output) const {
    for (int32_t i = 0; i < bins; ++i, spectrum += 2) {
      const uint32_t energy = static_cast<uint32_t>(spectrum[0] * spectrum[0]) +
                              static_cast<uint32_t>(spectrum[1] * spectrum[1]);
      output[i] = i >= begin && i < end ? energy : 0;
    }
  }
};

// Triangular filters. Channel c rises over band c and falls over band c + 1.
struct SignalFilterBank {
  int32_t channels;

  void Run(const uint32_t* energies, const int16_t* falling, const int16_t* rising,
           const int16_t* first_bins, const int16_t* first_weights, const int16_t* widths,
           uint64_t* output) const {
    uint64_t risen = 0;
    for (int32_t band = 0; band <= channels; ++band) {
      uint64_t sum = risen;
      risen = 0;
      for (int32_t i = 0; i < widths[band]; ++i) {
        const int64_t energy = energies[first_bins[band] + i];
        sum += static_cast<uint64_t>(energy * falling[first_weights[band] + i]);
        risen += static_cast<uint64_t>(energy * rising[first_weights[band] + i]);
      }
      if (band > 0) output[band - 1] = sum;
    }
  }
};

// Square roots, with SignalAutoScale's shift undone.
struct SignalSquareRoot {
  int32_t channels;

  Fault Run(const uint64_t* input, const int32_t* shift, uint32_t* output) const {
    if (*shift < 0 || *shift > 31) return {Fault::kValueOutOfDomain, *shift, 0};
    for (int32_t i = 0; i < channels; ++i) {
      const uint64_t value = input[i];
      output[i] = (value >> 32 == 0 ? Root(static_cast<uint32_t>(value)) : Root(value)) >> *shift;
    }
    return {};
  }

  // The nearest integer that fits in half of T's bits.
  template <typename T>
  static uint32_t Root(T rest) {
    constexpr int32_t kHalf = 4 * sizeof(T);
    T bit = T{1} << (2 * kHalf - 2);
    while (bit > rest) bit >>= 2;
    T root = 0;
    for (; bit != 0; bit >>= 2) {
      const T trial = root + bit;
      root >>= 1;
      if (rest < trial) continue;
      rest -= trial;
      root += bit;
    }
    return static_cast<uint32_t>(Min<T>(rest > root ? root + 1 : root, (T{1} << kHalf) - 1));
  }
};

// Subtracts a running mean of each channel, which is taken to be noise.
struct SignalNoiseReduction {
  struct Smoothing {
    uint32_t signal;
    uint32_t noise;
  };

  int32_t channels;
  Smoothing smoothing[2];  // Of even channels, and of odd ones.
  uint32_t least_fraction;
  int32_t fraction_bits;  // Of the three weights above.
  int32_t noise_bits;     // The noise has this many more bits than the signal.
  bool noise_below_signal;

  void Run(const uint32_t* input, uint32_t* state, uint32_t* output, uint32_t* noise) const {
    for (int32_t i = 0; i < channels; ++i) {
      const Smoothing& weights = smoothing[i & 1];
      const uint32_t signal = input[i] << noise_bits;
      const auto mean = static_cast<uint32_t>(
          (uint64_t{signal} * weights.signal + uint64_t{state[i]} * weights.noise) >>
          fraction_bits);
      const uint32_t removed = Min(mean, signal);
      const auto least =
          static_cast<uint32_t>(uint64_t{input[i]} * least_fraction >> fraction_bits);
      output[i] = Max((signal - removed) >> noise_bits, least);
      noise[i] = state[i] = noise_below_signal ? removed : mean;
    }
  }
};

// Per-channel amplitude normalisation: a gain that falls with the noise, then a soft threshold.
struct SignalPcan {
  static constexpr int32_t kTableSize = 125;

  int32_t channels;
  int32_t shift;

  void Run(const uint32_t* input, const uint32_t* noise, const int16_t* gains,
           uint32_t* output) const {
    for (int32_t i = 0; i < channels; ++i) {
      const auto gain = static_cast<uint32_t>(Gain(gains, noise[i]));
      const auto ratio = static_cast<uint32_t>(uint64_t{input[i]} * gain >> shift);  // Q12.
      output[i] = ratio < (2U << 12) ? ratio * ratio >> 20 : (ratio >> 6) - 64;      // Q6.
    }
  }

  // The table has a parabola for each octave.
  static int16_t Gain(const int16_t* gains, uint32_t noise) {
    if (noise <= 2) return gains[noise];
    const int32_t octave = BitWidth(noise);
    const int16_t* terms = gains + 4 * octave - 6;
    const auto fraction = static_cast<int32_t>((noise << (32 - octave)) >> 21 & 1023);
    const int32_t slope = ((terms[2] * fraction) >> 5) + terms[1] * 32;
    return static_cast<int16_t>(terms[0] + ((slope * fraction + (1 << 14)) >> 15));
  }
};

// scale * ln(input << shift). `corrections` holds log2(1 + x) - x, in Q16, at kSegments + 1 points.
struct SignalLog {
  static constexpr int32_t kSegments = 128;

  int32_t channels;
  int32_t shift;
  uint32_t scale;

  void Run(const uint32_t* input, const int16_t* corrections, int16_t* output) const {
    constexpr uint64_t kLn2 = 45426;  // Q16.
    for (int32_t i = 0; i < channels; ++i) {
      const uint32_t value = Max<uint32_t>(input[i] << shift, 1);
      const int32_t whole = BitWidth(value) - 1;
      const auto fraction = static_cast<int32_t>((value << (31 - whole)) >> 15 & 0xffff);
      const int16_t* ends = corrections + (fraction >> 9);
      const int32_t correction = ends[0] + (((ends[1] - ends[0]) * (fraction & 511)) >> 16);
      const auto binary = static_cast<uint32_t>((whole << 16) + fraction + correction);
      const auto natural = static_cast<uint32_t>((kLn2 * binary + 0x8000) >> 16);
      output[i] = static_cast<int16_t>(Min<uint32_t>((scale * natural + 0x8000) >> 16, INT16_MAX));
    }
  }
};

}  // namespace portable
}  // namespace twite
