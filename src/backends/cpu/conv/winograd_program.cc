#include "backends/cpu/conv/winograd_program.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/conv/schedule.h"
#include "base/format.h"
#include "base/math.h"
#include "kernels/simd/dot/pair_tiles.h"

namespace twite::cpu {
namespace {

using portable::ConvShape;
using portable::Window;
using simd::kWordBytes;

// Weights up to this size stay in the second-level cache.
constexpr size_t kMaxKeptBytes = 512 << 10;
// A smaller image saves too little time to be worth that memory.
constexpr int32_t kLeastKeptPixels = 300;
// Each pass over kept weights serves this many patches, which makes whole tiles of any height.
constexpr int32_t kMaxKeptPatches = 48;

// Where patches start along an axis. Outputs that are a dilation apart share a patch.
std::vector<int32_t> Starts(const Window& window, int32_t outputs) {
  std::vector<int32_t> starts;
  for (int64_t first = 0; first < window.output; first += int64_t{outputs} * window.dilation) {
    const int64_t end = std::min<int64_t>(first + window.dilation, window.output);
    for (int64_t start = first; start < end; ++start) starts.push_back(static_cast<int32_t>(start));
  }
  return starts;
}

const simd::TileFunctions& TilesFor(const simd::WinogradForm& form, simd::Isa isa) {
  return form.input_size == 1 ? simd::KernelsFor<simd::PairKernels>(isa).tiles
                              : simd::KernelsFor<simd::FloatKernels>(isa).tiles;
}

}  // namespace

PackedWeights WinogradProgram::Layout(const ConvShape& shape, const simd::WinogradForm& form,
                                      simd::Isa isa) {
  return {shape.output_channels,
          shape.filter_size() * form.input_size / kWordBytes,
          {TilesFor(form, isa), form.header_rows, false}};
}

bool WinogradProgram::Keeps(const ConvShape& shape, const simd::WinogradForm& form) {
  if (form.input_size == kWordBytes) return true;
  const size_t filters = static_cast<size_t>(shape.input_channels) * shape.output_channels;
  return filters * form.points * form.points * form.point_size <= kMaxKeptBytes &&
         shape.rows.output * shape.columns.output >= kLeastKeptPixels;
}

int32_t WinogradProgram::CountPatches(const Window& window, const simd::WinogradForm& form) {
  return static_cast<int32_t>(Starts(window, form.outputs).size());
}

WinogradProgram::WinogradProgram(const ConvShape& shape, const simd::WinogradForm& form,
                                 std::vector<Block> blocks, Arithmetic arithmetic, Fusion fusion,
                                 Target target)
    : shape_(shape),
      form_(form),
      tiles_(&TilesFor(form, target.isa)),
      blocks_(std::move(blocks)),
      arithmetic_(arithmetic),
      fusion_(std::move(fusion)),
      keeps_(Keeps(shape, form)),
      threads_(UsefulThreads(shape, form.point_size, 2 * tiles_->lanes, target.threads)),
      tap_{0, 0, shape.input_channels * form.point_size / kWordBytes} {
  arithmetic_.real.curve = fusion_.curve;
  const std::vector<int32_t> columns = Starts(shape.columns, form.outputs);
  for (const int32_t row : Starts(shape.rows, form.outputs)) {
    for (const int32_t column : columns) patches_.push_back({row, column});
  }
  input_pitch_ = RoundUp(tap_.count, tiles_->lanes) * kWordBytes;
  output_pitch_ = RowBytes(std::ranges::max(blocks_, {}, &Block::vectors));
  if (in_place()) input_pitch_ = output_pitch_ = std::max(input_pitch_, output_pitch_);
  ShareOut();
  for (int32_t patch = 0; patch < group_size_; ++patch) {
    positions_.push_back({patch * input_pitch_, patch * output_pitch_});
  }
  concludes_late_ = slices_ > 1 || shape.rows.dilation > 1 || shape.columns.dilation > 1;
}

void WinogradProgram::ShareOut() {
  const auto patches = static_cast<int32_t>(patches_.size());
  const int32_t most = keeps_ ? kMaxKeptPatches : kMaxPatches;
  const bool share_patches = patches >= most * threads_ / 2 || std::ssize(blocks_) < threads_;
  const int sharing = shape_.batch % threads_ != 0 && share_patches ? threads_ : 1;
  // With few patches, even shares count for more than whole tiles.
  const int32_t step = sharing > 1 && patches < most ? 2 : blocks_[0].tile_rows;
  group_size_ = std::min(BandHeight(patches, most, step, sharing), patches);
  groups_ = DivideRoundingUp(patches, group_size_);
  const int64_t tasks = int64_t{groups_} * shape_.batch;
  const bool enough = tasks % threads_ == 0 || tasks >= int64_t{4} * threads_;
  slices_ = enough ? 1 : std::min(static_cast<int32_t>(blocks_.size()), threads_);
}

std::string WinogradProgram::name() const {
  return Format("winograd{}{}", form_.outputs, fusion_.name);
}

int32_t WinogradProgram::RowBytes(const Block& block) const {
  return block.vectors * tiles_->lanes * kWordBytes;
}

size_t WinogradProgram::ColumnBytes(const Block& block) const {
  return static_cast<size_t>(1 + tap_.count) * RowBytes(block) * form_.points;
}

// A kept block has its matrices in order of use, then its header.
size_t WinogradProgram::KeptOffset(const Block& block) const {
  return (static_cast<size_t>(1 + tap_.count) * points() + form_.header_rows) * kWordBytes *
         RoundUp(block.first_channel, tiles_->lanes);
}

// An odd number of cache lines, so that the planes do not all fall in one set.
size_t WinogradProgram::PlanePitch(int32_t patch_pitch) const {
  return (DivideRoundingUp(static_cast<size_t>(group_size_) * patch_pitch, kAlignment) | 1) *
         kAlignment;
}

size_t WinogradProgram::PlanesBytes() const {
  return points() * (PlanePitch(input_pitch_) + (in_place() ? 0 : PlanePitch(output_pitch_)));
}

size_t WinogradProgram::scratch_bytes() const {
  const Block& widest = *std::ranges::max_element(blocks_, {}, &Block::vectors);
  return PlanesBytes() + (keeps_ ? 0 : RoundUp(ColumnBytes(widest), kAlignment));
}

void WinogradProgram::Transform(const uint8_t* packed, const Block& block, int32_t column,
                                uint8_t* to) const {
  form_.to_matrices(
      {.weights = packed + block.offset + ptrdiff_t{form_.header_rows} * RowBytes(block),
       .words = shape_.input_channels * form_.input_size / kWordBytes,
       .row_bytes = RowBytes(block),
       .zero_point = arithmetic_.weight_zero_point,
       .column = column,
       .matrices = to});
}

SharedBytes WinogradProgram::Weights(graph::Recipe recipe, size_t size,
                                     const graph::Filler& fill) const {
  if (!keeps_) return graph::Derive(recipe, size, fill);
  recipe.Add(form_.taps, form_.points, arithmetic_.weight_zero_point);
  return graph::Derive(
      recipe, KeptOffset({.first_channel = shape_.output_channels}), [&](std::byte* out) {
        AlignedBytes packed(size);
        fill(packed.data());
        const auto* const from = reinterpret_cast<const uint8_t*>(packed.data());
        for (const Block& block : blocks_) {
          uint8_t* to = reinterpret_cast<uint8_t*>(out) + KeptOffset(block);
          for (int32_t column = 0; column < form_.points; ++column, to += ColumnBytes(block)) {
            Transform(from, block, column, to);
          }
          std::copy_n(from + block.offset, form_.header_rows * RowBytes(block), to);
        }
      });
}

WinogradProgram::Image WinogradProgram::ImageAt(Image first, size_t index) const {
  const size_t offset = index * shape_.rows.output * shape_.columns.output *
                        shape_.output_channels * form_.output_size;
  first.input.image +=
      index * shape_.rows.input * shape_.columns.input * shape_.input_channels * form_.input_size;
  first.output += offset;
  if (first.residual != nullptr) first.residual += offset;
  return first;
}

void WinogradProgram::Run(const Image& first, const uint8_t* weights, uint8_t* scratch,
                          ThreadPool* pool) const {
  const size_t thread_bytes = scratch_bytes();
  ParallelFor(pool, shape_.batch * groups_ * slices_, [&](int32_t task, int thread) {
    const auto patches =
        std::span(patches_).subspan(size_t{1} * task / slices_ % groups_ * group_size_);
    const auto block = [&](size_t slice) {
      return blocks_.data() + blocks_.size() * slice / slices_;
    };
    RunTask({ImageAt(first, task / slices_ / groups_),
             patches.first(std::min<size_t>(group_size_, patches.size())),
             {block(task % slices_), block(task % slices_ + 1)},
             weights,
             scratch + thread * thread_bytes});
  });
  if (!concludes_late_ || fusion_.epilogue.empty()) return;
  const int32_t height = shape_.rows.output;
  const size_t width = shape_.columns.output;
  ParallelFor(pool, shape_.batch * height, [&](int32_t row, int /*thread*/) {
    Conclude(ImageAt(first, row / height), row % height * width, width);
  });
}

void WinogradProgram::RunTask(const Task& task) const {
  const int32_t input_pixel = shape_.input_channels * form_.input_size;
  const simd::WinogradPlanes in = {.rows = shape_.rows,
                                   .columns = shape_.columns,
                                   .patches = task.patches.data(),
                                   .patch_count = static_cast<int32_t>(task.patches.size()),
                                   .pixel_bytes = input_pixel,
                                   .bytes = input_pixel,
                                   .planes = task.scratch,
                                   .plane_pitch = static_cast<ptrdiff_t>(PlanePitch(input_pitch_)),
                                   .patch_pitch = input_pitch_};
  form_.to_planes(in, task.image.input);

  simd::WinogradPlanes out = in;
  out.pixel_bytes = shape_.output_channels * form_.output_size;
  if (!in_place()) out.planes += points() * in.plane_pitch;
  out.plane_pitch = static_cast<ptrdiff_t>(PlanePitch(output_pitch_));
  out.patch_pitch = output_pitch_;
  for (const Block& block : task.blocks) {
    Multiply(task, block, in, out);
    const size_t offset = static_cast<size_t>(block.first_channel) * form_.output_size;
    const size_t header =
        keeps_ ? KeptOffset(block) + form_.points * ColumnBytes(block) : block.offset;
    simd::WinogradOutput output = {
        .image = task.image.output + offset,
        .residual = fusion_.tiles_add ? task.image.residual + offset : nullptr,
        .header = task.weights + header,
        .row_bytes = RowBytes(block),
        .real = arithmetic_.real,
        .int8 = arithmetic_.int8,
        .relu = block.relu,
        .grid = task.image.grid};
    if (!fusion_.slopes.empty()) output.real.slopes = &fusion_.slopes[block.first_channel];
    out.bytes = block.channels * form_.output_size;
    form_.from_planes(out, output);
  }
  if (!concludes_late_ && !fusion_.epilogue.empty()) Conclude(task);
}

void WinogradProgram::Multiply(const Task& task, const Block& block, const simd::WinogradPlanes& in,
                               const simd::WinogradPlanes& out) const {
  const size_t matrix_bytes = ColumnBytes(block) / form_.points;
  // The tiles prefetch the next matrix, or else a share of the next block's weights.
  const size_t block_bytes =
      static_cast<size_t>(RowBytes(block)) * shape_.filter_size() * form_.input_size / kWordBytes;
  const size_t fetched = keeps_ ? matrix_bytes : block_bytes / points();
  const uint8_t* const next =
      task.weights + (keeps_ ? KeptOffset(block) + matrix_bytes
                             : (&block == &blocks_.back() ? 0 : (&block + 1)->offset));
  const size_t steps =
      static_cast<size_t>(tap_.count) * DivideRoundingUp(in.patch_count, block.tile_rows);
  simd::TileJob job = {
      .input = in.planes,
      .output = out.planes,
      .block = task.weights + (keeps_ ? KeptOffset(block) : 0),
      .positions = positions_.data(),
      .taps = &tap_,
      .position_count = in.patch_count,
      .tap_count = 1,
      .channels = block.vectors * tiles_->lanes,
      .prefetch = reinterpret_cast<uintptr_t>(next),
      .prefetch_step = static_cast<int32_t>(std::min(DivideRoundingUp(fetched, steps), kAlignment)),
      .real = {-INFINITY, INFINITY}};
  for (int32_t column = 0; column < form_.points; ++column) {
    if (!keeps_) {
      uint8_t* const matrices = task.scratch + PlanesBytes();
      Transform(task.weights, block, column, matrices);
      job.block = matrices;
    }
    for (int32_t row = 0; row < form_.points; ++row) {
      tiles_->dense[block.vectors - 1](job);
      job.input += in.plane_pitch;
      job.output += out.plane_pitch;
      job.block += matrix_bytes;
      job.prefetch += fetched;
    }
  }
}

void WinogradProgram::Conclude(const Image& image, size_t first_pixel, size_t pixels) const {
  const size_t pixel_bytes = static_cast<size_t>(shape_.output_channels) * form_.output_size;
  const size_t offset = first_pixel * pixel_bytes;
  fusion_.epilogue.Run(image.output + offset,
                       image.residual != nullptr ? image.residual + offset : nullptr,
                       pixels * pixel_bytes);
}

// Without dilation, the patches of one row make a rectangle.
void WinogradProgram::Conclude(const Task& task) const {
  const size_t width = shape_.columns.output;
  for (size_t at = 0; at < task.patches.size();) {
    const auto [top, left] = task.patches[at];
    const size_t count =
        std::min(task.patches.size() - at, DivideRoundingUp(width - left, form_.outputs));
    const size_t pixels = std::min(count * form_.outputs, width - left);
    for (int32_t row = top; row < std::min(top + form_.outputs, shape_.rows.output); ++row) {
      Conclude(task.image, row * width + left, pixels);
    }
    at += count;
  }
}

}  // namespace twite::cpu
