// A convolution by Winograd's method, as tables: see kernels/simd/winograd.h.
//
// One task takes a group of patches through some blocks. Transformed integer weights are eight
// times the size. So only a layer with few channels and many pixels keeps them; a task of another
// transforms each column of points just before it is needed, which leaves memory and loading as
// they were. Float layers, which that would slow by up to a fifth, all keep theirs.
#pragma once

#include <vector>

#include "backends/cpu/conv/blocks.h"
#include "backends/cpu/conv/fusion.h"
#include "base/thread_pool.h"
#include "kernels/simd/winograd.h"

namespace twite::cpu {

class WinogradProgram {
 public:
  // Of a task that transforms weights.
  static constexpr int32_t kMaxPatches = 72;

  // What one image's run needs.
  struct Image {
    simd::WinogradInput input;
    uint8_t* output;
    const uint8_t* residual;  // May be null.
    simd::Grid grid;
  };

  // The fusion adds its curve to `real`.
  struct Arithmetic {
    simd::FloatFinish real;
    simd::Int8Finish int8;
    int32_t weight_zero_point;
  };

  // The blocks of `form`'s weights, laid out as for the direct tiles.
  static PackedWeights Layout(const portable::ConvShape& shape, const simd::WinogradForm& form,
                              simd::Isa isa);

  // Whether a layer keeps its transformed weights.
  static bool Keeps(const portable::ConvShape& shape, const simd::WinogradForm& form);

  // Of one image, along one axis.
  static int32_t CountPatches(const portable::Window& window, const simd::WinogradForm& form);

  WinogradProgram(const portable::ConvShape& shape, const simd::WinogradForm& form,
                  std::vector<Block> blocks, Arithmetic arithmetic, Fusion fusion, Target target);

  // What Run takes. `fill` packs the layout, of `size` bytes, from what is in `recipe`.
  SharedBytes Weights(graph::Recipe recipe, size_t size, const graph::Filler& fill) const;

  std::string name() const;
  bool parallel() const { return threads_ > 1; }
  size_t scratch_bytes() const;  // For each thread.

  // The shape's batch of images follow the first.
  void Run(const Image& first, const uint8_t* weights, uint8_t* scratch, ThreadPool* pool) const;

 private:
  struct Task {
    Image image;
    std::span<const simd::Corner> patches;
    std::span<const Block> blocks;
    const uint8_t* weights;
    uint8_t* scratch;
  };

  // A tile reads all of a patch before it writes any, so a lone block needs no planes of its own.
  bool in_place() const { return blocks_.size() == 1; }
  int32_t points() const { return form_.points * form_.points; }
  int32_t RowBytes(const Block& block) const;
  size_t ColumnBytes(const Block& block) const;
  size_t KeptOffset(const Block& block) const;
  size_t PlanePitch(int32_t patch_pitch) const;
  size_t PlanesBytes() const;
  Image ImageAt(Image first, size_t index) const;

  void ShareOut();
  void Transform(const uint8_t* packed, const Block& block, int32_t column, uint8_t* to) const;
  void RunTask(const Task& task) const;
  void Multiply(const Task& task, const Block& block, const simd::WinogradPlanes& in,
                const simd::WinogradPlanes& out) const;
  void Conclude(const Image& image, size_t first_pixel, size_t pixels) const;
  void Conclude(const Task& task) const;

  portable::ConvShape shape_;
  simd::WinogradForm form_;
  const simd::TileFunctions* tiles_;
  std::vector<Block> blocks_;
  Arithmetic arithmetic_;
  Fusion fusion_;
  bool keeps_;
  int threads_;
  simd::Tap tap_;  // All of a patch's channels in a plane.
  std::vector<simd::Corner> patches_;
  std::vector<simd::Position> positions_;
  int32_t input_pitch_ = 0;  // Of a patch in a plane.
  int32_t output_pitch_ = 0;
  int32_t group_size_ = 0;
  int32_t groups_ = 0;
  int32_t slices_ = 0;
  bool concludes_late_ = false;  // Whether the epilogue waits for all tasks.
};

}  // namespace twite::cpu
