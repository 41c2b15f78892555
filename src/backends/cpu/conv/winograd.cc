#include "backends/cpu/conv/winograd.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using portable::ConvShape;
using portable::Window;
using simd::kWordBytes;

// Weights up to this size stay in the second-level cache.
constexpr size_t kNearWeightBytes = 512 << 10;
// Each pass over the weights serves this many patches, which makes whole tiles of any height.
constexpr int32_t kMaxPatches = 48;

// Where patches start along an axis. Outputs that are a dilation apart share a patch.
std::vector<int32_t> Starts(const Window& window, int32_t outputs) {
  std::vector<int32_t> starts;
  for (int64_t first = 0; first < window.output; first += int64_t{outputs} * window.dilation) {
    const int64_t end = std::min<int64_t>(first + window.dilation, window.output);
    for (int64_t start = first; start < end; ++start) starts.push_back(static_cast<int32_t>(start));
  }
  return starts;
}

// In multiply instructions, for `products` matrix products over `positions`.
double ProductCost(const ConvShape& shape, int lanes, int32_t products, double positions) {
  // What a vector of weights costs to fetch from far away. It also counts against their memory.
  constexpr double kFetchCost = 16;
  constexpr double kFinishCost = 4;
  const int32_t vectors = DivideRoundingUp(shape.output_channels, lanes);
  const double rows = static_cast<double>(products) * shape.input_channels * vectors;
  const bool near = rows * lanes * kWordBytes <= kNearWeightBytes;
  return (rows + kFinishCost * products * vectors) * positions + (near ? 2 : kFetchCost) * rows;
}

double Cost(const ConvShape& shape, const simd::WinogradForm& form, int lanes) {
  constexpr double kTransformCost = 4;  // For each point of each vector.
  const auto patches = static_cast<double>(Starts(shape.rows, form.outputs).size() *
                                           Starts(shape.columns, form.outputs).size());
  const int32_t points = form.points * form.points;
  const int32_t vectors = DivideRoundingUp(shape.input_channels, lanes) +
                          DivideRoundingUp(shape.output_channels, lanes);
  return ProductCost(shape, lanes, points, patches) + kTransformCost * points * vectors * patches;
}

// Row p evaluates a filter at point p, over what the input's transform is worth there.
std::vector<float> FilterTransform(const simd::WinogradForm& form) {
  std::vector<double> points = {0, 1, -1};
  if (form.points == 6) {
    points = {0, simd::kWinogradNear, -simd::kWinogradNear, simd::kWinogradFar,
              -simd::kWinogradFar};
  }
  std::vector<float> rows;
  for (const double point : points) {
    double power = 1;
    for (const double other : points) power /= other == point ? 1 : point - other;
    for (int32_t tap = 0; tap < form.taps; ++tap, power *= point) {
      rows.push_back(static_cast<float>(power));
    }
  }
  rows.resize(rows.size() + form.taps);
  rows.back() = 1;
  return rows;
}

// Each output is a combination of `taps` inputs, `pitch` floats apart. `count` is a multiple of 4.
void Combine(const float* factors, int32_t taps, const float* inputs, size_t pitch, size_t count,
             float* output) {
  using Four = float __attribute__((vector_size(16), aligned(4)));
  for (size_t at = 0; at < count; at += 4) {
    Four sum = factors[0] * *reinterpret_cast<const Four*>(inputs + at);
    for (int32_t tap = 1; tap < taps; ++tap) {
      sum += factors[tap] * *reinterpret_cast<const Four*>(inputs + tap * pitch + at);
    }
    *reinterpret_cast<Four*>(output + at) = sum;
  }
}

// Each block has a matrix for each point, with a header of zeros, and they lie in order of use.
void PackTransformed(const WeightMatrix& filters, const simd::WinogradForm& form, int lanes,
                     std::span<const Block> blocks, std::byte* packed) {
  const std::vector<float> transform = FilterTransform(form);
  const size_t depth = filters.words / (form.taps * form.taps);
  std::vector<float> taps;
  std::vector<float> half;
  for (const Block& block : blocks) {
    const size_t width = static_cast<size_t>(block.vectors) * lanes;
    const size_t matrix = depth * width;
    taps.assign(filters.words * width, 0);
    half.resize(form.taps * matrix);
    PackBlock(filters, block, static_cast<int32_t>(width),
              reinterpret_cast<uint32_t*>(taps.data()));
    auto* to = reinterpret_cast<float*>(packed + block.offset * form.points * form.points);
    for (ptrdiff_t column = 0; column < form.points; ++column) {
      for (size_t y = 0; y < static_cast<size_t>(form.taps); ++y) {
        Combine(&transform[column * form.taps], form.taps, &taps[y * form.taps * matrix], matrix,
                matrix, &half[y * matrix]);
      }
      for (ptrdiff_t row = 0; row < form.points; ++row, to += width + matrix) {
        Combine(&transform[row * form.taps], form.taps, half.data(), matrix, matrix, to + width);
      }
    }
  }
}

// One task takes some patches through some blocks.
class WinogradProgram {
 public:
  enum Operand { kImage, kResult, kResidual, kScratch, kPacked };

  WinogradProgram(const portable::FloatConv& conv, const simd::WinogradForm& form, Fusion fusion,
                  const simd::TileFunctions& tiles, int threads)
      : shape_(conv.shape),
        form_(form),
        points_(form.points * form.points),
        lanes_(tiles.lanes),
        finish_{conv.arithmetic.output.min, conv.arithmetic.output.max, fusion.curve},
        slopes_(std::move(fusion.slopes)) {
    PackedWeights layout(shape_.output_channels, shape_.input_channels,
                         {tiles, simd::kFloatHeaderRows, false});
    blocks_ = layout.blocks();
    weight_bytes_ = layout.size() * points_;
    for (const int32_t row : Starts(shape_.rows, form.outputs)) {
      for (const int32_t column : Starts(shape_.columns, form.outputs)) {
        patches_.push_back({row, column});
      }
    }
    input_pitch_ = RoundUp(shape_.input_channels, lanes_) * kWordBytes;
    output_pitch_ = std::ranges::max(blocks_, {}, &Block::vectors).vectors * lanes_ * kWordBytes;
    if (in_place()) input_pitch_ = output_pitch_ = std::max(input_pitch_, output_pitch_);
    ShareOut(threads);
    for (int32_t patch = 0; patch < group_size_; ++patch) {
      positions_.push_back({patch * input_pitch_, patch * output_pitch_});
    }
  }

  // The weights, then the bias.
  SharedBytes Pack(const graph::LazyBytes& weights, const graph::LazyBytes& bias) const {
    graph::Recipe recipe("winograd", weights, bias, form_.taps, form_.points, lanes_,
                         shape_.input_channels);
    for (const Block& block : blocks_) recipe.Add(block.channels);
    const size_t bias_bytes = RoundUp<size_t>(shape_.output_channels, lanes_) * kWordBytes;
    return graph::Derive(recipe, weight_bytes_ + bias_bytes, [&](std::byte* out) {
      PackTransformed({weights.data(), shape_.output_channels, shape_.filter_size()}, form_, lanes_,
                      blocks_, out);
      if (!bias.empty()) std::copy_n(bias.data(), bias.size(), out + weight_bytes_);
    });
  }

  // For each thread.
  size_t scratch_bytes() const {
    return points_ * (PlanePitch(input_pitch_) + (in_place() ? 0 : PlanePitch(output_pitch_)));
  }

  void operator()(void* const* operands, ThreadPool* pool) const {
    ParallelFor(pool, shape_.batch * groups_ * slices_, [&](int32_t task, int thread) {
      RunTask(operands, task / slices_ / groups_, task / slices_ % groups_, task % slices_,
              static_cast<uint8_t*>(operands[kScratch]) + thread * scratch_bytes());
    });
  }

 private:
  // A tile reads all of a patch before it writes any, so a lone block needs no planes of its own.
  bool in_place() const { return blocks_.size() == 1; }

  // An odd number of cache lines, so that the planes do not all fall in one set.
  size_t PlanePitch(int32_t patch_pitch) const {
    return (DivideRoundingUp(static_cast<size_t>(group_size_) * patch_pitch, kAlignment) | 1) *
           kAlignment;
  }

  void ShareOut(int threads) {
    const auto patches = static_cast<int32_t>(patches_.size());
    const int32_t tile_rows = blocks_[0].tile_rows;
    const bool share_patches =
        patches >= kMaxPatches * threads / 2 || std::ssize(blocks_) < threads;
    const int sharing = shape_.batch % threads != 0 && share_patches ? threads : 1;
    group_size_ = std::min(BandHeight(patches, kMaxPatches, tile_rows, sharing), patches);
    groups_ = DivideRoundingUp(patches, group_size_);
    const int64_t tasks = int64_t{groups_} * shape_.batch;
    const bool enough = tasks % threads == 0 || tasks >= int64_t{4} * threads;
    slices_ = enough ? 1 : std::min(static_cast<int32_t>(blocks_.size()), threads);
  }

  void RunTask(void* const* operands, size_t image, int32_t group, size_t slice,
               uint8_t* scratch) const {
    const auto operand = [&](Operand which) { return static_cast<uint8_t*>(operands[which]); };
    const int32_t first = group * group_size_;
    const int32_t count = std::min(group_size_, static_cast<int32_t>(patches_.size()) - first);
    const int32_t input_pixel = shape_.input_channels * kWordBytes;
    const simd::WinogradJob in = {
        shape_.rows,      shape_.columns,
        &patches_[first], count,
        input_pixel,      input_pixel,
        scratch,          static_cast<ptrdiff_t>(PlanePitch(input_pitch_)),
        input_pitch_};
    form_.to_planes(
        in, operand(kImage) + image * shape_.rows.input * shape_.columns.input * input_pixel);

    simd::WinogradJob out = in;
    out.pixel_bytes = shape_.output_channels * kWordBytes;
    if (!in_place()) out.planes += points_ * in.plane_pitch;
    out.plane_pitch = static_cast<ptrdiff_t>(PlanePitch(output_pitch_));
    out.patch_pitch = output_pitch_;
    const size_t image_offset =
        image * shape_.rows.output * shape_.columns.output * out.pixel_bytes;
    const auto* const bias = reinterpret_cast<const float*>(operand(kPacked) + weight_bytes_);
    for (size_t index = blocks_.size() * slice / slices_;
         index < blocks_.size() * (slice + 1) / slices_; ++index) {
      const Block& block = blocks_[index];
      Multiply(in, block, operand(kPacked) + block.offset * points_, out);
      const size_t offset = image_offset + static_cast<size_t>(block.first_channel) * kWordBytes;
      simd::WinogradOutput output = {
          operand(kResult) + offset,
          operands[kResidual] != nullptr ? operand(kResidual) + offset : nullptr,
          bias + block.first_channel, finish_};
      if (!slopes_.empty()) output.finish.slopes = &slopes_[block.first_channel];
      out.bytes = block.channels * kWordBytes;
      form_.from_planes(out, output);
    }
  }

  void Multiply(const simd::WinogradJob& in, const Block& block, const uint8_t* weights,
                const simd::WinogradJob& out) const {
    const simd::Tap tap = {0, 0, shape_.input_channels};
    const int32_t row_bytes = block.vectors * lanes_ * kWordBytes;
    const ptrdiff_t matrix_bytes = ptrdiff_t{row_bytes} * (simd::kFloatHeaderRows + tap.count);
    const int32_t tiles = DivideRoundingUp(in.patch_count, block.tile_rows);
    simd::TileJob job = {
        .input = in.planes,
        .output = out.planes,
        .block = weights,
        .positions = positions_.data(),
        .taps = &tap,
        .position_count = in.patch_count,
        .tap_count = 1,
        .channels = block.vectors * lanes_,
        .prefetch_step = std::min<int32_t>(DivideRoundingUp(row_bytes, tiles), kAlignment),
        .real = {-INFINITY, INFINITY}};
    for (int32_t point = 0; point < points_; ++point) {
      job.prefetch = reinterpret_cast<uintptr_t>(job.block + matrix_bytes);
      block.tile(job);
      job.input += in.plane_pitch;
      job.output += out.plane_pitch;
      job.block += matrix_bytes;
    }
  }

  ConvShape shape_;
  simd::WinogradForm form_;
  int32_t points_;
  int32_t lanes_;
  simd::FloatFinish finish_;
  std::vector<float> slopes_;
  std::vector<Block> blocks_;  // Their offsets are as if there were one point.
  size_t weight_bytes_ = 0;
  std::vector<simd::Corner> patches_;
  std::vector<simd::Position> positions_;
  int32_t input_pitch_ = 0;  // Of a patch in a plane.
  int32_t output_pitch_ = 0;
  int32_t group_size_ = 0;
  int32_t groups_ = 0;
  int32_t slices_ = 0;
};

}  // namespace

const simd::WinogradForm* ChooseWinograd(const graph::Node& conv, simd::Isa isa) {
  // Below this gain, exact zeros and small weights are worth more.
  constexpr double kLeastGain = 1.3;
  if (conv.As<portable::FloatConv>() == nullptr) return nullptr;
  const ConvShape& shape = conv.As<portable::FloatConv>()->shape;
  const int lanes = simd::KernelsFor<simd::FloatKernels>(isa).tiles.lanes;
  if (shape.groups != 1 || shape.rows.stride != 1 || shape.columns.stride != 1 ||
      shape.rows.taps != shape.columns.taps || 2 * shape.output_channels < lanes) {
    return nullptr;
  }
  const simd::WinogradForm* best = nullptr;
  const int32_t taps = shape.rows.taps * shape.columns.taps;
  ConvShape direct = shape;
  direct.input_channels *= taps;
  double least =
      ProductCost(direct, lanes, 1, shape.rows.output * shape.columns.output) / kLeastGain;
  for (const simd::WinogradForm& form : simd::KernelsFor<simd::WinogradKernels>(isa).forms) {
    if (form.taps != shape.rows.taps) continue;
    if (const double cost = Cost(shape, form, lanes); cost < least) {
      best = &form;
      least = cost;
    }
  }
  return best;
}

void InstallWinograd(graph::Graph& graph, graph::Node& conv, const simd::WinogradForm& form,
                     Fusion fusion, Target target) {
  const portable::FloatConv kernel = *conv.As<portable::FloatConv>();
  const simd::TileFunctions& tiles = simd::KernelsFor<simd::FloatKernels>(target.isa).tiles;
  const int threads = UsefulThreads(kernel.shape, kWordBytes, 2 * tiles.lanes, target.threads);
  KernelFacts facts = {
      Format("{} float winograd{}{}", simd::Name(target.isa), form.outputs, fusion.name),
      kernel.MultiplyAccumulates(), threads > 1};
  const graph::Operand residual = fusion.residual;
  WinogradProgram program(kernel, form, std::move(fusion), tiles, threads);
  SharedBytes packed =
      program.Pack(graph.Lazy(conv.operands[kWeights]), graph.Lazy(conv.operands[kBias]));
  const size_t scratch_bytes = program.scratch_bytes() * (facts.parallel ? target.threads : 1);
  conv.operands = {conv.operands[kInput], conv.operands[kOutput], residual,
                   graph::Writing(graph.AddScratch(scratch_bytes)),
                   graph::Reading(graph.AddConstant(std::move(packed)))};
  Replace(conv, std::move(facts), std::move(program));
}

}  // namespace twite::cpu
