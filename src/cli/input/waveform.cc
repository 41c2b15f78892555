#include "cli/input/waveform.h"

#include <algorithm>

#include "base/limits.h"
#include "cli/failure.h"
#include "cli/session.h"
#include "io/audio.h"

namespace twite::cli {
namespace {

bool IsPcm(const TensorType& input) {
  return input.element == DataType::kInt16 && !input.quantized();
}

bool CouldHoldSamples(const TensorType& input) {
  if (io::IsFloat(input.element) || IsPcm(input)) return true;
  const auto [low, high] = io::RealRange(input);
  return io::IsQuantized(input) && low < 0 && high > 0 && std::max(-low, high) <= 2;
}

// The only long axis or, failing that, the last free one. -1 if there is no such axis.
int TimeAxis(const TensorInfo& input) {
  int long_axis = -1;
  int free_axis = -1;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (IsFree(input, axis)) free_axis = axis;
    if (input.dim(axis) == 1) continue;
    if (long_axis >= 0) return -1;
    long_axis = axis;
  }
  return long_axis >= 0 ? long_axis : free_axis;
}

}  // namespace

WaveformInput ReadWaveformInput(std::string_view file, const TensorInfo& input, int sample_rate) {
  const int axis = TimeAxis(input);
  if (axis < 0 || !CouldHoldSamples(input)) {
    AskFor(
        "the input is {}, which does not hold samples of sound. The model may take features "
        "such as a spectrogram; give them as a .npy or raw file",
        input);
  }
  const bool free = IsFree(input, axis);
  const io::Audio audio =
      io::DecodeAudio(file, sample_rate, free ? kMaxTensorElements : input.dim(axis));
  if (sample_rate == 0 && (free || audio.file_samples != input.dim(axis))) {
    AskFor(
        "the file has {} samples at {} Hz, and the model does not say what rate its {} input "
        "needs; pass --sample-rate",
        audio.file_samples, audio.sample_rate, input);
  }

  TensorType type = input;
  if (free) type.shape[axis] = static_cast<int32_t>(audio.samples.size());
  std::vector<double> values(audio.samples.begin(), audio.samples.end());
  values.resize(type.dim(axis));
  if (IsPcm(type)) {
    for (double& value : values) value *= 32768;
  }

  const double wanted = static_cast<double>(type.dim(axis)) / audio.sample_rate;
  const double found = static_cast<double>(audio.file_samples) / audio.sample_rate;
  std::string note;
  if (found > wanted) note = Format("using the first {:.3g} s of {:.3g} s", wanted, found);
  if (found < wanted) note = Format("padding {:.3g} s with silence to {:.3g} s", found, wanted);
  return {io::FromRealValues(type, std::move(values)), note};
}

}  // namespace twite::cli
