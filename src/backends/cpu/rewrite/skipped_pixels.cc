// A 1x1 convolution with a stride reads only some pixels. If nothing else reads the others, as at
// the end of each stage of the first ResNets, the steps before it need not make them.
#include <algorithm>

#include "backends/cpu/dense/hybrid.h"
#include "backends/cpu/math/map_step.h"
#include "backends/cpu/rewrite/sweep.h"
#include "graph/movement.h"
#include "kernels/portable/hybrid.h"

namespace twite::cpu {
namespace {

using graph::Node;
using graph::Value;
using portable::ConvShape;
using portable::DynamicQuantize;
using portable::FloatConv;
using portable::HybridConv;
using portable::Int8Conv;
using portable::Window;

constexpr int kMaxSteps = 8;  // Between the reader and the furthest node that changes.
constexpr int32_t kMaxStride = 1 << 10;
constexpr Window kOnePixel = {1, 1, 1, 1, 1, 0};

const ConvShape* ShapeOf(const Node& node) {
  if (const auto* conv = node.As<FloatConv>()) return &conv->shape;
  if (const auto* conv = node.As<Int8Conv>()) return &conv->shape;
  return node.As<HybridConv>() != nullptr ? &node.As<HybridConv>()->shape : nullptr;
}

template <typename Conv>
void SetShape(Node& node, const ConvShape& shape) {
  if (node.As<Conv>() == nullptr) return;
  Conv conv = *node.As<Conv>();
  conv.shape = shape;
  node.SetKernel(conv);
}

bool Skips(const Window& window) {
  return window.taps == 1 && window.pad == 0 && window.stride > 1 && window.stride <= kMaxStride &&
         window.output > 0 && window.output < window.input &&
         window.Span(window.output) <= window.input;
}

// The node that reads a layer's image: itself, or a hybrid layer's quantiser. May be null.
const Node* Intake(const Sweep& sweep, const Node& layer) {
  if (layer.As<HybridConv>() == nullptr) return &layer;
  const Node* const quantizer = sweep.Producer(layer.operands[0]);
  return quantizer != nullptr && quantizer->As<DynamicQuantize>() != nullptr ? quantizer : nullptr;
}

class Thinner {
 public:
  Thinner(Sweep& sweep, const Node& reader)
      : sweep_(sweep), reader_(reader), kept_(*ShapeOf(reader)) {}

  // All the layers that read `image`, or none unless they alone do and each keeps the same pixels.
  std::vector<Node*> Readers(const Value& image) const {
    std::vector<Node*> layers;
    for (Node* reader : sweep_.uses().readers(image)) {
      if (!ReadsOnlyAsInput(*reader, image)) return {};
      const bool quantizes = reader->As<DynamicQuantize>() != nullptr;
      if (quantizes && !sweep_.KeptItsReaders(reader->operands[1])) return {};
      const Value& read = quantizes ? reader->operands[1] : image;
      for (Node* layer : quantizes ? sweep_.uses().readers(read) : graph::Uses::Nodes(&reader, 1)) {
        if (!ReadsOnlyAsInput(*layer, read) || !KeepsTheSame(*layer) ||
            Intake(sweep_, *layer) != reader) {
          return {};
        }
        layers.push_back(layer);
      }
    }
    return layers;
  }

  // Whether Thin would save a layer's work. `maker` may be null.
  bool Saves(const Node* maker, int32_t channels, int steps = 0) const {
    if (!CanThin(maker, channels, steps)) return false;
    if (ShapeOf(*maker) != nullptr) return true;
    return std::ranges::any_of(ImagesOfMap(*maker), [&](int input) {
      return Saves(sweep_.PrivateProducer(maker->operands[input]), channels, steps + 1);
    });
  }

  // The kept pixels of `image`, in time for `place`. Only that reads what `maker` writes.
  Value Thin(const Value& image, Node* maker, const Node& place, int32_t channels, int steps = 0) {
    TensorType type = image;
    type.shape = {kept_.batch, kept_.rows.output, kept_.columns.output, channels};
    const Value thin = sweep_.graph().AddTemporary(type);
    if (!CanThin(maker, channels, steps)) {
      Pick(image, thin, place);
      return thin;
    }
    if (const ConvShape* const shape = ShapeOf(*maker); shape == nullptr) {
      portable::BroadcastShape loops = LoopsOfMap(sweep_.graph(), *maker)->shape;
      for (const int input : ImagesOfMap(*maker)) {
        const Value source = maker->operands[input];
        maker->operands[input] = graph::Reading(
            Thin(source, sweep_.PrivateProducer(source), *maker, channels, steps + 1));
      }
      loops.loops[0].extent = static_cast<int32_t>(thin.count());
      SetMapShape(*maker, loops);
    } else if (shape->pointwise()) {
      const Node* const intake = Intake(sweep_, *maker);
      const Value source = intake->operands[0];
      const bool alone = intake == maker || sweep_.HasOneReader(maker->operands[0]);
      Feed(*maker, Thin(source, alone ? sweep_.PrivateProducer(source) : nullptr, *maker,
                        shape->input_channels, steps + 1));
    } else {
      ConvShape strided = *shape;
      strided.rows = Strided(shape->rows, kept_.rows);
      strided.columns = Strided(shape->columns, kept_.columns);
      Reshape(*maker, strided);
    }
    maker->operands.back() = graph::Writing(thin);
    sweep_.Changed(*maker);
    return thin;
  }

  // Makes a 1x1 layer take every pixel of `image`.
  void Feed(Node& layer, const Value& image) {
    ConvShape shape = *ShapeOf(layer);
    shape.batch = kept_.batch;
    shape.rows = {kept_.rows.output, kept_.rows.output, 1, 1, 1, 0};
    shape.columns = {kept_.columns.output, kept_.columns.output, 1, 1, 1, 0};
    // The old quantiser may now read what nothing writes. It is left for the clean-up.
    if (const Node* const intake = Intake(sweep_, layer)) sweep_.Changed(*intake);
    layer.operands[0] = graph::Reading(image);
    if (layer.As<HybridConv>() != nullptr) {
      shape = {shape.output_pixels(), kOnePixel,   kOnePixel, shape.input_channels,
               shape.output_channels, shape.groups};
      Quantize(layer, shape);
    }
    Reshape(layer, shape);
  }

 private:
  static Window Strided(Window window, const Window& kept) {
    window.stride *= kept.stride;
    window.output = kept.output;
    return window;
  }

  bool ReadsOnlyAsInput(const Node& node, const Value& value) const {
    return sweep_.Visible(&node) && node.operands[0].buffer == value.buffer &&
           sweep_.graph().IsWhole(node.operands[0]) &&
           std::ranges::count(node.operands, value.buffer, &graph::Operand::buffer) == 1;
  }

  bool KeepsTheSame(const Node& layer) const {
    const auto same = [](const Window& a, const Window& b) {
      return Skips(a) && a.input == b.input && a.output == b.output && a.stride == b.stride;
    };
    const ConvShape* const shape = ShapeOf(layer);
    return shape != nullptr && sweep_.Together(layer, reader_) && shape->batch == kept_.batch &&
           shape->input_channels == kept_.input_channels && same(shape->rows, kept_.rows) &&
           same(shape->columns, kept_.columns);
  }

  // The inputs of an elementwise node that are more than one number.
  std::vector<int> ImagesOfMap(const Node& node) const {
    const MapLoops map = *LoopsOfMap(sweep_.graph(), node);
    std::vector<int> inputs;
    if (map.inputs == 1 || map.shape.loops[0].a_stride != 0) inputs.push_back(0);
    if (map.inputs == 2 && map.shape.loops[0].b_stride != 0) inputs.push_back(1);
    return inputs;
  }

  bool CanThin(const Node* maker, int32_t channels, int steps) const {
    if (maker == nullptr || steps == kMaxSteps || !sweep_.Together(*maker, reader_)) return false;
    const int64_t pixels = int64_t{kept_.batch} * kept_.rows.input * kept_.columns.input;
    const Value& output = maker->operands.back();
    if (!sweep_.graph().IsWhole(output) || output.count() != pixels * channels) return false;
    const ConvShape* const shape = ShapeOf(*maker);
    if (shape == nullptr) {
      const std::optional<MapLoops> map = LoopsOfMap(sweep_.graph(), *maker);
      return map && map->shape.rank == 1;
    }
    if (shape->output_channels != channels || shape->input_channels == 0) return false;
    if (shape->pointwise()) return Intake(sweep_, *maker) != nullptr;
    return shape->rows.output == kept_.rows.input && shape->columns.output == kept_.columns.input &&
           std::max(shape->rows.stride, shape->columns.stride) <= kMaxStride;
  }

  // As early as it can be, so that a layer can still absorb the sum that reads it.
  void Pick(const Value& image, const Value& thin, const Node& place) {
    graph::Walk from =
        graph::RowMajor({kept_.batch, kept_.rows.input, kept_.columns.input, thin.shape[3]});
    from.strides[1] *= kept_.rows.stride;
    from.strides[2] *= kept_.columns.stride;
    Node copy = NewNode(
        place, graph::PlanCopy(image.element, thin.shape, from, graph::RowMajor(thin.shape)), image,
        thin);
    const Node* const source = sweep_.Producer(image);
    if (source != nullptr && sweep_.Together(*source, place)) {
      sweep_.After(*source, std::move(copy));
    } else {
      sweep_.Before(place, std::move(copy));
    }
  }

  // Gives a hybrid layer, whose first operand is now floats, a quantiser of its own.
  void Quantize(Node& layer, const ConvShape& shape) {
    Node quantizer = {nullptr, {layer.operands[0]}, layer.origin};
    quantizer.SetKernel(DynamicQuantize{shape.batch, shape.input_channels});
    const auto add = [&](int operand, TensorType type) {
      const Value made = sweep_.graph().AddTemporary(std::move(type));
      quantizer.operands.push_back(graph::Writing(made));
      layer.operands[operand] = graph::Reading(made);
    };
    add(hybrid::kCodes, {DataType::kInt8, {shape.batch, shape.input_channels}});
    add(hybrid::kInputScales, {DataType::kFloat32, {shape.batch}});
    add(hybrid::kZeroPoints, {DataType::kInt32, {shape.batch}});
    sweep_.Before(layer, std::move(quantizer));
  }

  void Reshape(Node& layer, const ConvShape& shape) {
    SetShape<FloatConv>(layer, shape);
    SetShape<Int8Conv>(layer, shape);
    SetShape<HybridConv>(layer, shape);
    sweep_.Changed(layer);
  }

  Sweep& sweep_;
  const Node& reader_;
  ConvShape kept_;
};

}  // namespace

void DropSkippedPixels(Sweep& sweep, Node& node) {
  const ConvShape* const shape = ShapeOf(node);
  if (shape == nullptr || !Skips(shape->rows) || !Skips(shape->columns)) return;
  const Node* const intake = Intake(sweep, node);
  if (intake == nullptr) return;
  const Value image = intake->operands[0];
  const int32_t channels = shape->input_channels;
  Node* const maker = sweep.Producer(image);
  Thinner thinner(sweep, node);
  if (image.count() == 0 || !thinner.Saves(maker, channels) || !sweep.KeptItsReaders(image) ||
      !sweep.Spend(sweep.uses().readers(image).size())) {
    return;
  }
  const std::vector<Node*> layers = thinner.Readers(image);
  if (layers.empty()) return;
  const Value thin = thinner.Thin(image, maker, node, channels);
  for (Node* layer : layers) thinner.Feed(*layer, thin);
}

}  // namespace twite::cpu
