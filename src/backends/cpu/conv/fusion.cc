#include "backends/cpu/conv/fusion.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/math/tune_math.h"
#include "graph/conv.h"
#include "kernels/portable/arithmetic.h"
#include "kernels/portable/copy.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using graph::Node;
using graph::Operand;

constexpr ptrdiff_t kMaxDistance = 32;
constexpr int kMaxFused = 6;

class Fuser {
 public:
  Fuser(const graph::Graph& graph, const graph::Uses& uses, Node& conv, Target target,
        bool takes_narrow)
      : graph_(graph),
        uses_(uses),
        conv_(conv),
        target_(target),
        takes_narrow_(takes_narrow),
        shape_(conv.As<portable::FloatConv>() != nullptr ? conv.As<portable::FloatConv>()->shape
                                                         : conv.As<portable::Int8Conv>()->shape),
        result_(conv.operands[kOutput]) {
    fusion_.epilogue = Epilogue(BitsPerElement(result_.element) / 8, shape_.output_channels);
  }

  Fusion Absorb() && {
    for (int count = 0; count < kMaxFused; ++count) {
      Node* next = OnlyReader();
      if (next == nullptr) break;
      const bool own_first = next->operands[0].buffer == result_.buffer;
      const Operand other =
          next->operands.size() == 3 ? next->operands[own_first ? 1 : 0] : Operand();
      if (!IntoTiles(*next, other, own_first) && !IntoEpilogue(*next, other, own_first)) {
        break;
      }
      result_ = next->operands.back();
      next->op = nullptr;
    }
    // The element type says how the convolution itself stores its codes.
    conv_.operands[kOutput].buffer = result_.buffer;
    conv_.operands[kOutput].offset = result_.offset;
    return std::move(fusion_);
  }

 private:
  // The elementwise node that alone reads the result so far, if it could run with the convolution.
  Node* OnlyReader() const {
    const graph::Buffer& buffer = graph_.buffer(result_);
    if (!graph_.IsWhole(result_) || buffer.storage != graph::Storage::kTemporary ||
        buffer.overwritten || uses_.writers(result_).size() != 1 ||
        uses_.readers(result_).size() != 1) {
      return nullptr;
    }
    Node* reader = uses_.readers(result_)[0];
    if (!IsTunedElementwise(graph_, *reader) || !CanMeet(graph_, conv_, *reader)) return nullptr;
    const Operand& output = reader->operands.back();
    const auto reads_part = [&](const Operand& operand) {
      return operand.buffer == result_.buffer && operand.bytes() != result_.bytes();
    };
    const auto is_output = [&](const Operand& operand) { return operand.buffer == output.buffer; };
    const bool fits = output.bytes() == result_.bytes() && output.count() == result_.count() &&
                      std::ranges::none_of(reader->operands, reads_part) &&
                      std::ranges::count_if(reader->operands, is_output) == 1 &&
                      !is_output(conv_.operands[kInput]) && !is_output(fusion_.residual);
    return fits ? reader : nullptr;
  }

  bool IsReady(const Operand& operand) const {
    return std::ranges::all_of(uses_.writers(operand), [&](const Node* writer) {
      return writer < &conv_ || graph_.buffer(operand).overwritten;
    });
  }

  bool CanBeResidual(const Operand& other) const {
    return !fusion_.residual.present() && other.count() == result_.count() && IsReady(other);
  }

  // One element, or one for each channel.
  bool IsChannelConstant(const Node& node, const Operand& other, bool own_first) const {
    if (!graph_.IsConstant(other)) return false;
    if (other.count() == 1) return true;
    const auto inner = StepOf(node).shape.loops[0];
    return other.count() == shape_.output_channels && inner.extent == shape_.output_channels &&
           (own_first ? inner.b_stride : inner.a_stride) == 1;
  }

  MapStep StepOf(const Node& node) const { return ToMapStep(graph_, node, target_.isa); }

  // What `image` is made from, if that is by adding channels of zeros at the end.
  const Operand* Unpadded(const Operand& image) const {
    const Node* producer = uses_.PrivateProducer(image);
    const portable::Pad* pad = producer != nullptr ? producer->As<portable::Pad>() : nullptr;
    if (pad == nullptr || pad->rank < 1) return nullptr;
    const Operand& source = producer->operands[0];
    const Operand& fill = producer->operands[1];
    const portable::Pad::Axis& last = pad->axes[pad->rank - 1];
    const bool matches = last.before == 0 && last.extent > 0 && last.after > 0 &&
                         last.extent + last.after == shape_.output_channels &&
                         source.count() == int64_t{shape_.output_pixels()} * last.extent &&
                         graph_.IsConstant(fill) && graph_.Contents<float>(fill)[0] == 0;
    return matches && !graph_.buffer(source).overwritten && IsReady(source) ? &source : nullptr;
  }

  bool IntoTiles(const Node& node, const Operand& other, bool own_first) {
    using portable::Binary;
    const auto* conv = conv_.As<portable::FloatConv>();
    if (conv == nullptr || !fusion_.epilogue.empty() || fusion_.curve != simd::Curve::kNone ||
        !std::isinf(conv->arithmetic.output.min) || !std::isinf(conv->arithmetic.output.max)) {
      return false;
    }
    if (node.As<portable::Unary<portable::HardSwish, float>>() != nullptr) {
      fusion_.curve = simd::Curve::kHardSwish;
      fusion_.name += "+hard_swish";
      return true;
    }
    // The sliding kernel's lanes are not always channels.
    if (graph::IsDepthwise(shape_)) return false;
    if (node.As<Binary<portable::Prelu, float>>() != nullptr && own_first &&
        IsChannelConstant(node, other, own_first)) {
      const std::span<const float> slopes = graph_.Contents<float>(other);
      fusion_.slopes.assign(shape_.output_channels + kAlignment / sizeof(float), slopes[0]);
      std::ranges::copy(slopes, fusion_.slopes.begin());
      fusion_.curve = simd::Curve::kPrelu;
      fusion_.name += "+prelu";
      return true;
    }
    const auto* add = node.As<Binary<portable::Clamped<portable::Add>, float>>();
    if (add == nullptr || fusion_.residual.present() || other.count() != result_.count()) {
      return false;
    }
    const Operand* narrow = takes_narrow_ ? Unpadded(other) : nullptr;
    if (narrow == nullptr && !IsReady(other)) return false;
    SetResidual(narrow != nullptr ? *narrow : other);
    if (narrow != nullptr) uses_.Producer(other)->op = nullptr;
    fusion_.tiles_add = true;
    fusion_.name += "+add";
    conv_.SetKernel(portable::FloatConv{shape_, {add->operation.range}});
    return true;
  }

  bool IntoEpilogue(const Node& node, const Operand& other, bool own_first) {
    MapStep step = StepOf(node);
    if (step.inputs == 1) {
      if (!own_first) return false;
      fusion_.epilogue.Add(std::move(step), Epilogue::Other::kNone, false);
    } else if (IsChannelConstant(node, other, own_first)) {
      fusion_.epilogue.Add(std::move(step), Epilogue::Other::kConstant, !own_first,
                           graph_.Contents<std::byte>(other));
    } else if (CanBeResidual(other)) {
      SetResidual(other);
      fusion_.epilogue.Add(std::move(step), Epilogue::Other::kResidual, !own_first);
    } else {
      return false;
    }
    fusion_.name += "+" + node.op->name();
    return true;
  }

  void SetResidual(const Operand& image) {
    fusion_.residual = image;
    fusion_.residual_channels = static_cast<int32_t>(image.count() / shape_.output_pixels());
  }

  const graph::Graph& graph_;
  const graph::Uses& uses_;
  Node& conv_;
  Target target_;
  bool takes_narrow_;
  portable::ConvShape shape_;
  Operand result_;
  Fusion fusion_;
};

}  // namespace

Fusion Fuse(const graph::Graph& graph, const graph::Uses& uses, Node& conv, Target target,
            bool takes_narrow) {
  return Fuser(graph, uses, conv, target, takes_narrow).Absorb();
}

bool CanMeet(const graph::Graph& graph, const Node& first, const Node& last) {
  if (&last <= &first || &last - &first > kMaxDistance) return false;
  const std::span between(&first + 1, &last);
  if (std::ranges::none_of(between, [](const Node& node) { return node.op != nullptr; }))
    return true;
  const auto changes = [&](const Operand& operand) {
    return operand.present() && graph.buffer(operand).overwritten;
  };
  return std::ranges::none_of(between,
                              [](const Node& node) { return node.op && !node.op->pure(); }) &&
         std::ranges::none_of(first.operands, changes) &&
         std::ranges::none_of(last.operands, changes);
}

}  // namespace twite::cpu
