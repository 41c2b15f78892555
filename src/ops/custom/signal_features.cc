// The fixed-point steps of TFLite Micro's audio front end, other than its Fourier transforms.
#include "kernels/portable/signal_features.h"

#include <algorithm>
#include <cmath>

#include "ops/custom/operands.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

constexpr IntegerBounds kShift32 = {0, 31};
constexpr IntegerBounds kShift64 = {0, 63};

void RequireCount(const Value& value, std::string_view role, int64_t count) {
  Require(value.count() >= count, "the {} is {}; it needs {} values", role, value.shape, count);
}

void LowerWindow(const Context& context) {
  const Value input = context.Input(0);
  const Value weights = context.Input(1, "window", kInt16);
  const auto size = static_cast<int32_t>(weights.count());
  Require(size > 0 && input.count() % size == 0,
          "the input {} is not a whole number of windows of {}", input.shape, size);
  context.Call(portable::SignalWindow{static_cast<int32_t>(input.count() / size), size,
                                      BoundedOption(context, "shift", kShift32)},
               input, weights, NewOutputOf(context, 0, kInt16, input.shape));
}

void LowerAutoScale(const Context& context) {
  const Value input = context.Input(0, "input", 1);
  context.Call(portable::SignalAutoScale{input.dim(0)}, input,
               NewOutputOf(context, 0, kInt16, input.shape), NewOutputOf(context, 1, kInt32, {}));
}

void LowerEnergy(const Context& context) {
  const Value input = context.Input(0, "input", 1);
  const int32_t bins = input.dim(0) / 2;
  context.Call(portable::SignalEnergy{bins, BoundedOption(context, "start_index"),
                                      BoundedOption(context, "end_index", {0, bins})},
               input, NewOutputOf(context, 0, kUInt32, {bins}));
}

void LowerFilterBank(const Context& context) {
  const Value input = context.Input(0, "input", 1);
  const Value falling = context.Input(1, "table of weights", kInt16);
  const Value rising = context.Input(2, "table of unweights", kInt16);
  const int32_t channels = BoundedOption(context, "num_channels");
  const auto band_table = [&](int position, std::string_view role) {
    RequireCount(context.Input(position, role, kInt16), role, int64_t{channels} + 1);
    return context.KnownIntegers(position);
  };
  const std::vector<int32_t> first_bins = band_table(3, "table of first bins");
  const std::vector<int32_t> first_weights = band_table(4, "table of first weights");
  const std::vector<int32_t> widths = band_table(5, "table of widths");
  const int64_t weights = std::min(falling.count(), rising.count());
  for (int32_t band = 0; band <= channels; ++band) {
    const auto fits = [&](int32_t first, int64_t limit) {
      return widths[band] <= 0 || (first >= 0 && first + widths[band] <= limit);
    };
    Require(
        fits(first_bins[band], input.count()) && fits(first_weights[band], weights),
        "band {} takes {} values from bin {} and weight {}, but there are {} bins and {} weights",
        band, widths[band], first_bins[band], first_weights[band], input.count(), weights);
  }
  context.Call(portable::SignalFilterBank{channels}, input, falling, rising, context.Input(3),
               context.Input(4), context.Input(5), NewOutputOf(context, 0, kUInt64, {channels}));
}

void LowerSquareRoot(const Context& context) {
  const Value input = context.Input(0, "input", 1);
  const Value shift = context.Input(1, "shift", kInt32);
  RequireCount(shift, "shift", 1);
  context.Call(portable::SignalSquareRoot{input.dim(0)}, input, shift,
               NewOutputOf(context, 0, kUInt32, input.shape));
}

void LowerNoiseReduction(const Context& context) {
  const Value input = context.Input(0, "input", 1);
  const auto weight = [&](std::string_view key) {
    return static_cast<uint32_t>(BoundedOption(context, key));
  };
  const portable::SignalNoiseReduction kernel = {
      .channels = BoundedOption(context, "num_channels", {input.dim(0), input.dim(0)}),
      .smoothing = {{weight("smoothing"), weight("one_minus_smoothing")},
                    {weight("alternate_smoothing"), weight("alternate_one_minus_smoothing")}},
      .least_fraction = weight("min_signal_remaining"),
      .fraction_bits = BoundedOption(context, "spectral_subtraction_bits", kShift64),
      .noise_bits = BoundedOption(context, "smoothing_bits", kShift32),
      .noise_below_signal = CustomOptions(context).Bool("clamping")};
  context.Call(kernel, input, context.State("noise", {kUInt32, input.shape}),
               NewOutputOf(context, 0, kUInt32, input.shape),
               NewOutputOf(context, 1, kUInt32, input.shape));
}

void LowerPcan(const Context& context) {
  const Value input = context.Input(0, "input", 1);
  const Value noise = context.Input(1, "noise estimate", kUInt32);
  const Value gains = context.Input(2, "table of gains", kInt16);
  RequireCount(noise, "noise estimate", input.count());
  RequireCount(gains, "table of gains", portable::SignalPcan::kTableSize);
  context.Call(portable::SignalPcan{input.dim(0), BoundedOption(context, "snr_shift", kShift64)},
               input, noise, gains, NewOutputOf(context, 0, kUInt32, input.shape));
}

void LowerLog(const Context& context) {
  const Value input = context.Input(0, "input", 1);
  std::vector<int16_t> corrections;
  for (int32_t i = 0; i <= portable::SignalLog::kSegments; ++i) {
    const double x = static_cast<double>(i) / portable::SignalLog::kSegments;
    corrections.push_back(static_cast<int16_t>(std::lround(65536 * (std::log2(1 + x) - x))));
  }
  const portable::SignalLog kernel = {
      input.dim(0), BoundedOption(context, "input_correction_bits", kShift32),
      static_cast<uint32_t>(BoundedOption(context, "output_scale"))};
  context.Call(kernel, input, context.builder().Constant(corrections),
               NewOutputOf(context, 0, kInt16, input.shape));
}

}  // namespace

Definitions SignalFeatureOperators() {
  static constexpr Definition kDefinitions[] = {
      {"SignalWindow", LowerWindow, {kInt16}},
      {"SignalFftAutoScale", LowerAutoScale, {kInt16}},
      {"SignalEnergy", LowerEnergy, {kInt16}},
      {"SignalFilterBank", LowerFilterBank, {kUInt32}},
      {"SignalFilterBankSquareRoot", LowerSquareRoot, {kUInt64}},
      {"SignalFilterBankSpectralSubtraction", LowerNoiseReduction, {kUInt32}},
      {"SignalPCAN", LowerPcan, {kUInt32}},
      {"SignalFilterBankLog", LowerLog, {kUInt32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
