#include "backends/cpu/conv/epilogue.h"

#include <algorithm>
#include <numeric>

#include "base/math.h"

namespace twite::cpu {
namespace {

// Long enough to hide the cost of a call.
constexpr size_t kChunkBytes = 4 << 10;

}  // namespace

Epilogue::Epilogue(int32_t element_size, int32_t channels) : element_size_(element_size) {
  const size_t pixel_bytes = static_cast<size_t>(channels) * element_size;
  const size_t whole_vectors = std::lcm(pixel_bytes, kAlignment);
  chunk_bytes_ = RoundUp(kChunkBytes, whole_vectors <= kChunkBytes ? whole_vectors : pixel_bytes);
}

void Epilogue::Add(MapStep map, Other other, bool other_first,
                   std::span<const std::byte> constant) {
  AlignedBytes repeated;
  if (other == Other::kConstant) {
    repeated = AlignedBytes(chunk_bytes_);
    for (size_t at = 0; at < chunk_bytes_; at += constant.size()) {
      std::copy_n(constant.data(), constant.size(), repeated.data() + at);
    }
  }
  steps_.push_back({std::move(map), other, other_first, std::move(repeated).Freeze()});
}

void Epilogue::Run(uint8_t* pixels, const uint8_t* residual, size_t bytes) const {
  for (size_t at = 0; at < bytes; at += chunk_bytes_) {
    const auto count = static_cast<int32_t>(std::min(chunk_bytes_, bytes - at) / element_size_);
    uint8_t* const own = pixels + at;
    for (const auto& [map, kind, other_first, repeated] : steps_) {
      const void* other = own;
      if (kind == Other::kResidual) other = residual + at;
      if (kind == Other::kConstant) other = repeated.data();
      map.function(map.settings, other_first ? other : own, other_first ? own : other, own, count);
    }
  }
}

}  // namespace twite::cpu
