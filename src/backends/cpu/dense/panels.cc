#include "backends/cpu/dense/panels.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "backends/cpu/conv/blocks.h"
#include "backends/cpu/dense/compact_weights.h"
#include "base/math.h"
#include "graph/derived.h"

namespace twite::cpu {
namespace {

using simd::kWordBytes;
using enum simd::WeightFormat;
using Kind = DenseWeights::Kind;

class PanelWriter {
 public:
  PanelWriter(const DenseWeights& dense, const simd::FewRowsLayer& layer, int32_t lanes)
      : dense_(dense), layer_(layer), lanes_(lanes) {}

  void Write(int32_t first_vector, std::byte* panel) {
    width_ = std::min(layer_.vectors - first_vector, layer_.panel_vectors) * lanes_;
    first_ = first_vector * lanes_;
    channels_ = std::min(dense_.channels - first_, width_);
    header_ = reinterpret_cast<uint32_t*>(panel);
    if (!dense_.bias.empty()) std::copy_n(&dense_.bias.as<uint32_t>()[first_], channels_, header_);
    if (dense_.kind == Kind::kReal) return WriteReals();
    WriteCodes();
    for (int32_t lane = 0; lane < channels_; ++lane) WriteScale(lane);
  }

 private:
  uint32_t* row(int which) const { return header_ + ptrdiff_t{which} * width_; }
  uint32_t* body() const { return row(simd::kFewRowsHeaderRows); }

  template <typename T>
  std::span<const T> Filter(int32_t lane) const {
    const size_t depth = dense_.depth;
    return dense_.weights.as<T>().subspan((first_ + lane) * depth, depth);
  }

  void Transpose(const void* rows, uint32_t* to) const {
    PackBlock({static_cast<const std::byte*>(rows), channels_, layer_.words}, {0, channels_},
              width_, to);
  }

  void WriteReals() {
    if (layer_.format == kFloat32) return Transpose(Filter<float>(0).data(), body());
    const size_t depth = dense_.depth;
    if (layer_.format == kFloat16) {
      reals_.assign(depth * width_, 0);
      Transpose(Filter<float>(0).data(), reinterpret_cast<uint32_t*>(reals_.data()));
      return ToFloat16(reals_, reinterpret_cast<uint16_t*>(body()));
    }
    codes_.resize(depth * channels_);
    for (int32_t lane = 0; lane < channels_; ++lane) {
      row(simd::kFewRowsScales)[lane] =
          std::bit_cast<uint32_t>(ToScaledInt8(Filter<float>(lane), &codes_[lane * depth]));
    }
    auto* const to = reinterpret_cast<int8_t*>(body());
    for (size_t i = 0; i < depth; ++i) {
      for (int32_t lane = 0; lane < channels_; ++lane)
        to[i * width_ + lane] = codes_[lane * depth + i];
    }
  }

  void WriteCodes() {
    const size_t pitch = layer_.input_pitch;
    const int8_t* rows = Filter<int8_t>(0).data();
    if (layer_.input_pitch != dense_.depth || layer_.format == kInt4) {
      codes_.assign(pitch * channels_, 0);
      for (int32_t lane = 0; lane < channels_; ++lane) {
        std::ranges::copy(Filter<int8_t>(lane), &codes_[lane * pitch]);
      }
      rows = codes_.data();
    }
    if (layer_.format == kInt8Rows) {
      std::memcpy(body(), rows, pitch * channels_);
      return;
    }
    for (size_t i = 0; layer_.format == kInt4 && i < codes_.size(); i += 2 * kWordBytes) {
      const uint32_t word = ToNibbles(&codes_[i]);
      std::memcpy(&codes_[i / 2], &word, sizeof(word));
    }
    Transpose(rows, body());
  }

  void WriteScale(int32_t lane) const {
    const uint32_t sum = SumOf(Filter<int8_t>(lane));
    if (dense_.kind == Kind::kHybrid) {
      row(simd::kFewRowsScales)[lane] = dense_.scales.as<uint32_t>()[first_ + lane];
      row(simd::kFewRowsWeightSums)[lane] = sum;
      return;
    }
    const auto [mantissa, shift] = dense_.scales.as<portable::Multiplier>()[first_ + lane];
    row(simd::kFewRowsBias)[lane] -= sum * dense_.input_zero;
    row(simd::kFewRowsScales)[lane] = mantissa;
    row(simd::kFewRowsShifts)[lane] = std::max(-shift - 1, 0);
  }

  const DenseWeights& dense_;
  const simd::FewRowsLayer& layer_;
  int32_t lanes_;

  // Of the panel at hand.
  uint32_t* header_ = nullptr;
  int32_t width_ = 0;
  int32_t first_ = 0;
  int32_t channels_ = 0;
  std::vector<float> reals_;
  std::vector<int8_t> codes_;
};

bool AreFinite(std::span<const uint32_t> floats) {
  uint32_t carries = 0;  // Only the largest exponent carries into the sign.
  for (const uint32_t bits : floats) carries |= (bits & INT32_MAX) + (1 << 23);
  return carries >> 31 == 0;
}

}  // namespace

bool ShiftRight(std::span<const portable::Multiplier> multipliers, int32_t bits) {
  return std::ranges::all_of(multipliers, [&](portable::Multiplier scale) {
    return scale.mantissa == 0 || scale.shift <= -bits;
  });
}

simd::FewRowsLayer LayOutPanels(const DenseWeights& dense, simd::WeightFormat format, int32_t rows,
                                simd::Isa isa) {
  const simd::IsaTraits traits = simd::TraitsOf(isa);
  simd::FewRowsLayer layer = {format, rows, dense.channels};
  if (dense.kind == Kind::kReal) {
    layer.words = dense.depth;
    layer.input_pitch = dense.depth * kWordBytes;
  } else {
    const int32_t granule = format == kInt8Rows ? traits.lanes : format == kInt4 ? 2 : 1;
    layer.input_pitch = RoundUp(dense.depth, granule * kWordBytes);
    layer.words = layer.input_pitch / kWordBytes / (format == kInt4 ? 2 : 1);
  }
  layer.vectors = DivideRoundingUp(dense.channels, traits.lanes);
  layer.panel_vectors = simd::PanelVectors(rows, traits.registers);
  if (rows > 1) {
    layer.vectors = RoundUp(layer.vectors, layer.panel_vectors);
  } else if (dense.kind != Kind::kInt8) {  // Whose bytes are best stored in whole vectors.
    layer.panel_vectors =
        DivideRoundingUp(layer.vectors, DivideRoundingUp(layer.vectors, layer.panel_vectors));
  }
  const size_t weight_bytes = format == kFloat16 ? 2 : format == kScaledInt8 ? 1 : kWordBytes;
  const size_t lanes = format == kInt8Rows ? dense.channels : traits.lanes;
  layer.vector_bytes = size_t{simd::kFewRowsHeaderRows} * kWordBytes * traits.lanes +
                       layer.words * weight_bytes * lanes;
  return layer;
}

Panels PackPanels(const DenseWeights& dense, const simd::FewRowsLayer& layer, simd::Isa isa) {
  const int32_t lanes = simd::TraitsOf(isa).lanes;
  graph::Notes finite;
  const auto fill = [&](std::byte* out) {
    PanelWriter writer(dense, layer, lanes);
    for (int32_t first = 0; first < layer.vectors; first += layer.panel_vectors) {
      writer.Write(first, out + first * layer.vector_bytes);
    }
    finite = {layer.format != kFloat32 || AreFinite(dense.weights.as<uint32_t>()) ? 1 : 0};
  };
  const graph::Recipe recipe("panels", dense.kind, dense.depth, dense.input_zero, dense.weights,
                             dense.bias, dense.scales, layer.format, layer.panel_vectors, lanes);
  SharedBytes bytes = graph::Derive(recipe, layer.vectors * layer.vector_bytes, fill, &finite);
  return {std::move(bytes), finite == graph::Notes{1}};
}

}  // namespace twite::cpu
