#include "io/audio.h"

#include <sndfile.h>
#include <speex/speex_resampler.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "base/error.h"

namespace twite::io {
namespace {

// A file in memory, as libsndfile reads one.
struct MemoryFile {
  static MemoryFile& From(void* self) { return *static_cast<MemoryFile*>(self); }
  static sf_count_t Size(void* self) { return std::ssize(From(self).bytes); }
  static sf_count_t Tell(void* self) { return From(self).position; }
  static sf_count_t Seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? Tell(self) : Size(self);
    return From(self).position = origin + std::clamp(offset, -origin, Size(self) - origin);
  }
  static sf_count_t Read(void* buffer, sf_count_t size, void* self) {
    const size_t count = From(self).bytes.copy(static_cast<char*>(buffer), size, Tell(self));
    From(self).position += static_cast<sf_count_t>(count);
    return static_cast<sf_count_t>(count);
  }

  std::string_view bytes;
  sf_count_t position = 0;
};

std::vector<float> ReadMono(SNDFILE* file, int channels, int64_t max_frames) {
  constexpr int64_t kChunkFrames = 4096;
  std::vector<float> chunk(kChunkFrames * channels);
  std::vector<float> mono;
  while (const sf_count_t frames = sf_readf_float(
             file, chunk.data(), std::min(kChunkFrames, max_frames - std::ssize(mono)))) {
    for (sf_count_t i = 0; i < frames; ++i) {
      const float* frame = &chunk[i * channels];
      mono.push_back(std::accumulate(frame, frame + channels, 0.0F) / static_cast<float>(channels));
    }
  }
  return mono;
}

std::vector<float> Resample(std::vector<float> samples, int from, int to, int64_t max_samples) {
  const std::unique_ptr<SpeexResamplerState, void (*)(SpeexResamplerState*)> resampler(
      speex_resampler_init(1, from, to, SPEEX_RESAMPLER_QUALITY_MAX, nullptr),
      speex_resampler_destroy);
  if (!resampler) Fail(StatusCode::kOutOfMemory, "cannot resample from {} Hz to {} Hz", from, to);
  std::vector<float> result(std::min(std::ssize(samples) * to / from, max_samples));
  // Drop the filter's delay at the start, and flush it with silence at the end.
  speex_resampler_skip_zeros(resampler.get());
  samples.resize(samples.size() + speex_resampler_get_input_latency(resampler.get()));
  auto consumed = static_cast<uint32_t>(samples.size());
  auto produced = static_cast<uint32_t>(result.size());
  speex_resampler_process_float(resampler.get(), 0, samples.data(), &consumed, result.data(),
                                &produced);
  return result;
}

}  // namespace

Audio DecodeAudio(std::string_view file, int sample_rate, int64_t max_samples) {
  MemoryFile memory = {file};
  SF_VIRTUAL_IO callbacks = {MemoryFile::Size, MemoryFile::Seek, MemoryFile::Read, nullptr,
                             MemoryFile::Tell};
  SF_INFO info = {};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound(
      sf_open_virtual(&callbacks, SFM_READ, &info, &memory), sf_close);
  if (!sound) Fail(StatusCode::kIoError, "cannot decode it as sound: {}", sf_strerror(nullptr));

  const int file_rate = info.samplerate;
  if (sample_rate == 0) sample_rate = file_rate;
  for (const int rate : {file_rate, sample_rate}) {
    if (rate < kMinSampleRate || rate > kMaxSampleRate) {
      Fail(StatusCode::kIoError, "a sample rate of {} Hz is outside {} to {} Hz", rate,
           kMinSampleRate, kMaxSampleRate);
    }
  }
  const int64_t frames = std::min<int64_t>(info.frames, INT32_MAX);
  // A second more than is wanted, since the resampler looks ahead.
  const int64_t wanted = std::min(max_samples * file_rate / sample_rate + file_rate, frames);
  std::vector<float> samples = ReadMono(sound.get(), info.channels, wanted);
  if (samples.empty()) Fail(StatusCode::kIoError, "it has no samples");
  if (sample_rate != file_rate) {
    samples = Resample(std::move(samples), file_rate, sample_rate, max_samples);
  }
  samples.resize(std::min(std::ssize(samples), max_samples));
  return {sample_rate, std::move(samples), frames * sample_rate / file_rate};
}

}  // namespace twite::io
