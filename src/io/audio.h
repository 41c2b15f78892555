// Sound files.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace twite::io {

inline constexpr int kMinSampleRate = 100;
inline constexpr int kMaxSampleRate = 768000;

struct Audio {
  int sample_rate = 0;
  std::vector<float> samples;  // One channel, from -1 to 1.
  int64_t file_samples = 0;    // The length of the whole file, at `sample_rate`.
};

// Decodes the first `max_samples` of a WAV file, or of FLAC, Ogg or MP3, and averages its channels.
// It is resampled to `sample_rate` unless that is 0. Fails with kIoError.
Audio DecodeAudio(std::string_view file, int sample_rate, int64_t max_samples);

}  // namespace twite::io
