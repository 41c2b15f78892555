// Fourier transforms of audio, and features made from them: SignalRfft, SignalIrfft,
// AudioSpectrogram and Mfcc.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/portable/signal_fft.h"
#include "kernels/portable/spectrogram.h"
#include "ops/custom/operands.h"
#include "ops/dense/dot_product.h"
#include "ops/image/fft.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

using std::numbers::pi;

// These bound the tables that a few bytes of options can ask for.
constexpr int32_t kMaxFftLength = 1 << 20;
constexpr int32_t kMaxMelChannels = 2048;

// The table that FftPasses describes. `sign` is -1 for the forward transform.
template <typename T>
Value Turns(graph::Builder& builder, portable::FftPasses passes, double sign) {
  std::vector<T> table;
  const auto add = [&](double angle) {
    for (const double part : {std::cos(sign * angle), std::sin(sign * angle)}) {
      table.push_back(static_cast<T>(std::floor(0.5 + std::numeric_limits<T>::max() * part)));
    }
  };
  const double points = passes.points;
  for (int32_t k = 0; k < passes.pass_turns(); ++k) add(2 * pi * k / points);
  for (int32_t k = 1; k <= passes.points / 2; ++k) add(pi * (k / points + 0.5));
  return builder.Constant(table);
}

struct Transform {
  bool inverse;
  int32_t length;
  Value input;
  Value output;
};

template <typename T>
void CallFixedPoint(graph::Builder& builder, const Transform& fft) {
  const int32_t rows = RowCount(fft.input);
  const portable::FftPasses passes = {fft.length / 2};
  const Value turns = Turns<T>(builder, passes, fft.inverse ? 1 : -1);
  if (fft.inverse) {
    builder.Call(portable::SignalIrfft<T>{rows, passes}, fft.input, turns, fft.output);
  } else {
    builder.Call(portable::SignalRfft<T>{rows, fft.input.dim(-1), passes}, fft.input, turns,
                 fft.output);
  }
}

void CallFloat(graph::Builder& builder, const Transform& fft) {
  const int32_t rows = RowCount(fft.input);
  const Value twiddles = FftTwiddles(builder, fft.length);
  if (fft.inverse) {
    builder.Call(portable::InverseRealFft{rows, fft.length}, fft.input, twiddles, fft.output);
  } else {
    builder.Call(portable::RealFft{rows, fft.input.dim(-1), fft.length}, fft.input, twiddles,
                 fft.output);
  }
}

// A spectrum is a row of (real, imaginary) pairs.
void LowerSignalFft(const Context& context, bool inverse) {
  const int32_t length = BoundedOption(context, "fft_length", {4, kMaxFftLength});
  if (!std::has_single_bit(static_cast<uint32_t>(length))) {
    Unsupported("fft_length is {}; powers of two are implemented", length);
  }
  const Value input = context.Input(0);
  Require(input.rank() > 0 && (inverse ? input.dim(-1) == length + 2 : input.dim(-1) <= length),
          "the input is {}; an fft_length of {} needs rows of {}{}", input.shape, length,
          inverse ? "" : "at most ", inverse ? length + 2 : length);
  Shape shape = input.shape;
  shape.back() = inverse ? length : length + 2;
  const Transform fft = {inverse, length, input, NewOutputOf(context, 0, input.element, shape)};
  if (input.element == kInt16) return CallFixedPoint<int16_t>(context.builder(), fft);
  if (input.element == kInt32) return CallFixedPoint<int32_t>(context.builder(), fft);
  CallFloat(context.builder(), fft);
}

void LowerRfft(const Context& context) { LowerSignalFft(context, false); }
void LowerIrfft(const Context& context) { LowerSignalFft(context, true); }

void LowerSpectrogram(const Context& context) {
  const Value audio = context.Input(0, "audio", 2);
  const int32_t size = BoundedOption(context, "window_size", {2, kMaxFftLength});
  const int32_t stride = BoundedOption(context, "stride", {1});
  const auto length = static_cast<int32_t>(std::bit_ceil(static_cast<uint32_t>(size)));
  const portable::Spectrogram kernel = {
      .channels = audio.dim(1),
      .frames = audio.dim(0) < size ? 0 : (audio.dim(0) - size) / stride + 1,
      .stride = stride,
      .squared = CustomOptions(context).Bool("magnitude_squared", false),
      .fft = {1, size, length}};

  std::vector<float> hann(size);
  for (int32_t i = 0; i < size; ++i) {
    hann[i] = static_cast<float>(0.5 - 0.5 * std::cos(2 * pi * i / size));
  }
  graph::Builder& builder = context.builder();
  context.Call(kernel, audio, builder.Constant(hann), FftTwiddles(builder, length),
               builder.Scratch(size * sizeof(float)), builder.Scratch((length + 2) * sizeof(float)),
               NewOutputOf(context, 0, kFloat32, {kernel.channels, kernel.frames, kernel.bins()}));
}

double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

// [frame, channel]. The filters' peaks are evenly spaced on the mel scale.
Value LogMelEnergies(const Context& context, const Value& energies, int32_t channels) {
  const std::vector<int32_t> rate = context.KnownIntegers(1);
  Require(rate.size() == 1 && rate[0] > 0, "the sample rate must be one positive number");
  const int32_t bins = energies.dim(2);
  Require(bins >= 2, "the spectrogram is {}; it needs at least 2 bins", energies.shape);
  // The reference drops the limits' fractions.
  const tflite::FlexOptions options = CustomOptions(context);
  const double lowest = std::trunc(options.Float("lower_frequency_limit", 0));
  const double highest = std::trunc(options.Float("upper_frequency_limit"));
  const double bin_width = 0.5 * rate[0] / (bins - 1);
  Require(lowest >= 0 && lowest < highest && highest / bin_width < bins,
          "the frequency limits are {} and {}; they must rise, from 0 to at most half of {}",
          lowest, highest, rate[0]);

  const auto first = static_cast<int32_t>(std::min<double>(1.5 + lowest / bin_width, bins));
  const auto last = static_cast<int32_t>(highest / bin_width);
  const double spacing = (Mel(highest) - Mel(lowest)) / (channels + 1);
  std::vector<int32_t> bands;
  std::vector<float> falling;
  for (int32_t bin = first; bin <= last; ++bin) {
    const double position = (Mel(bin * bin_width) - Mel(lowest)) / spacing;
    bands.push_back(std::clamp(static_cast<int32_t>(std::ceil(position)) - 1, 0, channels));
    falling.push_back(static_cast<float>(bands.back() + 1 - position));
  }
  const portable::LogMelBank kernel = {RowCount(energies), bins, first,
                                       static_cast<int32_t>(bands.size()), channels};
  graph::Builder& builder = context.builder();
  Value output = builder.Temporary({kFloat32, {kernel.frames, channels}});
  context.Call(kernel, energies, builder.Constant(bands), builder.Constant(falling), output);
  return output;
}

void LowerMfcc(const Context& context) {
  const Value energies = context.Input(0, "spectrogram", 3);
  const int32_t channels = BoundedOption(context, "filterbank_channel_count", {1, kMaxMelChannels});
  const int32_t coefficients = BoundedOption(context, "dct_coefficient_count", {1, channels});
  std::vector<float> cosines;
  for (int32_t k = 0; k < coefficients; ++k) {
    for (int32_t i = 0; i < channels; ++i) {
      const double cosine = std::cos(pi * k * (i + 0.5) / channels);
      cosines.push_back(static_cast<float>(std::sqrt(2.0 / channels) * cosine));
    }
  }
  LowerDotProduct(context.builder(),
                  {.shape = DenseShape(RowCount(energies), channels, coefficients),
                   .input = LogMelEnergies(context, energies, channels),
                   .weights = context.builder().Constant(cosines).View({coefficients, channels}),
                   .output = NewOutputOf(context, 0, kFloat32,
                                         {energies.dim(0), energies.dim(1), coefficients})});
}

}  // namespace

Definitions SpectrumOperators() {
  static constexpr Definition kDefinitions[] = {
      {"SignalRfft", LowerRfft, {kFloat32, kInt16, kInt32}},
      {"SignalIrfft", LowerIrfft, {kFloat32, kInt16, kInt32}},
      {"AudioSpectrogram", LowerSpectrogram, {kFloat32}},
      {"Mfcc", LowerMfcc, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
