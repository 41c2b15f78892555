// Convolutions, and so dense layers and transposed convolutions too. Output channels go in blocks
// of four, and neighbouring work-items take neighbouring blocks, so that their weights and outputs
// are adjacent in memory and they all read the same input.
#include <algorithm>

#include "backends/opencl/kernels/rules.h"
#include "base/error.h"
#include "base/math.h"
#include "graph/builder.h"
#include "graph/conv.h"

namespace twite::opencl {
namespace {

// A work-item keeps PIXELS x BLOCKS vectors of sums in registers, and takes four input channels a
// step. Integer sums are of raw codes, with padding as the input's zero point, and wrap; the
// input's zero point is in the bias.
constexpr char kTiles[] = R"cl(
  const int first_block = x * BLOCKS;
  const int group = first_block / GROUP_BLOCKS;
  int image[PIXELS], top[PIXELS], left[PIXELS];
  SUM sums[PIXELS][BLOCKS];
  uint input_sums[PIXELS];
  UNROLL for (int p = 0; p < PIXELS; ++p) {
    const int pixel = min(y * PIXELS + p, OUTPUT_PIXELS - 1);
    image[p] = POINTWISE ? pixel : pixel / (ROWS_OUT * COLUMNS_OUT) * (ROWS_IN * COLUMNS_IN);
    top[p] = POINTWISE ? 0 : pixel / COLUMNS_OUT % ROWS_OUT * ROWS_STRIDE - ROWS_PAD;
    left[p] = POINTWISE ? 0 : pixel % COLUMNS_OUT * COLUMNS_STRIDE - COLUMNS_PAD;
    input_sums[p] = 0;
    UNROLL for (int b = 0; b < BLOCKS; ++b) sums[p][b] = 0;
  }

  for (int tap = 0; tap < ROWS_TAPS * COLUMNS_TAPS; ++tap) {
    int source[PIXELS];
    bool inside[PIXELS];
    UNROLL for (int p = 0; p < PIXELS; ++p) {
      const int row = top[p] + tap / COLUMNS_TAPS * ROWS_DILATION;
      const int column = left[p] + tap % COLUMNS_TAPS * COLUMNS_DILATION;
      inside[p] = !PADDED || ((uint)row < ROWS_IN && (uint)column < COLUMNS_IN);
      source[p] = inside[p] ? image[p] + row * COLUMNS_IN + column : 0;
      source[p] = source[p] * CHANNELS_IN + group * DEPTH;
    }
    for (int step = split; step < STEPS; step += SPLITS) {
      const int depth = LANES(DEPTH, step * 4);
      INPUT in[PIXELS];
      UNROLL for (int p = 0; p < PIXELS; ++p) {
        in[p] = load_input(source[p] + step * 4, depth);
        if (!inside[p]) in[p] = (INPUT)(PADDING);
      }
#if INTEGER
      UNROLL for (int b = 0; b < BLOCKS; ++b) {
        const char16 w = weights[(tap * STEPS + step) * ALL_BLOCKS + first_block + b];
        UNROLL for (int p = 0; p < PIXELS; ++p) {
          sums[p][b] += as_uint4((int4)(dot_bytes(in[p], w.s0123), dot_bytes(in[p], w.s4567),
                                        dot_bytes(in[p], w.s89ab), dot_bytes(in[p], w.scdef)));
        }
      }
#ifdef WEIGHT_ZERO_POINT
      const char4 ones = (char4)((char)1, (char)(depth > 1), (char)(depth > 2), (char)(depth > 3));
      UNROLL for (int p = 0; p < PIXELS; ++p) input_sums[p] += dot_bytes(in[p], ones);
#endif
#else
      UNROLL for (int b = 0; b < BLOCKS; ++b) {
        global const float4* w = weights + (tap * STEPS + step) * 4 * ALL_BLOCKS + first_block + b;
        const float4 w0 = w[0], w1 = w[ALL_BLOCKS], w2 = w[2 * ALL_BLOCKS], w3 = w[3 * ALL_BLOCKS];
        UNROLL for (int p = 0; p < PIXELS; ++p) {
          sums[p][b] += in[p].x * w0;
          if (depth > 1) sums[p][b] += in[p].y * w1;
          if (depth > 2) sums[p][b] += in[p].z * w2;
          if (depth > 3) sums[p][b] += in[p].w * w3;
        }
      }
#endif
    }
  }

  local SUM shared[SPLITS > 1 ? GROUP_SIZE : 1];
  UNROLL for (int b = 0; b < BLOCKS; ++b) {
    const int channel = (first_block + b) % GROUP_BLOCKS * 4;
    UNROLL for (int p = 0; p < PIXELS; ++p) {
#ifdef WEIGHT_ZERO_POINT
      sums[p][b] -= input_sums[p] * WEIGHT_ZERO_POINT;
#endif
      JOIN_SPLITS(shared, sums[p][b], SUM_OF);
      const int pixel = y * PIXELS + p;
      if (active && split == 0 && pixel < OUTPUT_PIXELS) {
        const int target = pixel * CHANNELS_OUT + group * GROUP_CHANNELS + channel;
        EMIT(FINISH(sums[p][b], first_block + b), target, LANES(GROUP_CHANNELS, channel));
      }
    }
  }
)cl";

// A work-item makes PIXELS neighbours in a row, and loads each input that they share once. With
// dilation PIXELS is 1. Both zero points are taken off before multiplying.
constexpr char kDepthwise[] = R"cl(
  const int channels = LANES(CHANNELS_OUT, x * 4);
  const int first = y % ROW_TILES * PIXELS;
  const int line = y / ROW_TILES;
  SUM sums[PIXELS];
  UNROLL for (int p = 0; p < PIXELS; ++p) sums[p] = 0;

  for (int row_tap = 0; row_tap < ROWS_TAPS; ++row_tap) {
    const int row = line % ROWS_OUT * ROWS_STRIDE + row_tap * ROWS_DILATION - ROWS_PAD;
    const int source = (line / ROWS_OUT * ROWS_IN + clamp(row, 0, ROWS_IN - 1)) * COLUMNS_IN;
    UNROLL_SPAN for (int place = 0; place < SPAN; ++place) {
      const int column = first * COLUMNS_STRIDE + place * COLUMNS_DILATION - COLUMNS_PAD;
      const int pixel = source + clamp(column, 0, COLUMNS_IN - 1);
      WIDE in = WIDEN(load_input(pixel * CHANNELS_IN + x * 4, channels)) - PADDING;
      if ((uint)row >= ROWS_IN || (uint)column >= COLUMNS_IN) in = 0;
      UNROLL for (int p = 0; p < PIXELS; ++p) {
        const int tap = place - p * COLUMNS_STRIDE;
        if (tap < 0 || tap >= COLUMNS_TAPS) continue;
        const WIDE w = WIDEN(weights[(row_tap * COLUMNS_TAPS + tap) * GRID_X + x]);
#if INTEGER
        sums[p] += as_uint4(mul24(in, w));
#else
        sums[p] += in * w;
#endif
      }
    }
  }

  UNROLL for (int p = 0; p < PIXELS; ++p) {
    if (active && first + p < COLUMNS_OUT) {
      EMIT(FINISH(sums[p], x), (line * COLUMNS_OUT + first + p) * CHANNELS_OUT + x * 4, channels);
    }
  }
)cl";

constexpr int32_t kMaxUnrolledSpan = 16;

// Either arithmetic, so that the code below is not a template.
struct Layer {
  const graph::Node* node;
  portable::ConvShape shape;
  DataType output_type = DataType::kFloat32;
  portable::FloatRange reals = {};
  int32_t input_zero_point = 0;
  int32_t weight_zero_point = 0;
  portable::OutputRange codes = {};

  bool integer() const { return output_type != DataType::kFloat32; }
  bool depthwise() const { return graph::IsDepthwise(shape); }
  const graph::Value& operand(graph::ConvOperand which) const { return node->operands[which]; }

  int32_t taps() const { return shape.rows.taps * shape.columns.taps; }
  int32_t steps() const { return DivideRoundingUp(shape.depth(), 4); }
  // A block never spans two groups, but a depthwise layer counts as one group.
  int32_t group_channels() const {
    return shape.output_channels / (depthwise() ? 1 : shape.groups);
  }
  int32_t group_blocks() const { return DivideRoundingUp(group_channels(), 4); }
  int32_t blocks() const { return shape.output_channels / group_channels() * group_blocks(); }
  // Where a channel lies among the blocks' lanes.
  size_t Lane(int32_t channel) const {
    return channel / group_channels() * group_blocks() * 4 + channel % group_channels();
  }
  size_t packed_bytes() const {
    const size_t lanes = size_t{4} * blocks() * taps();
    if (depthwise()) return lanes * (integer() ? 2 : 4);
    return lanes * steps() * (integer() ? 4 : 16);
  }
};

// The layouts depend on the filter alone, so that plans and models can share them:
//   depthwise [tap, lane], as int16 less the zero point if integer;
//   int8 [tap, step, lane, 4 input channels]; float [tap, input channel, lane].
AlignedBytes PackWeights(const graph::Graph& graph, const Layer& layer) {
  AlignedBytes packed(layer.packed_bytes());
  const std::byte* weights = graph.Contents<std::byte>(layer.operand(graph::kWeights)).data();
  const auto* codes = reinterpret_cast<const int8_t*>(weights);
  const auto* reals = reinterpret_cast<const float*>(weights);
  const size_t lanes = size_t{4} * layer.blocks();
  const size_t steps = layer.steps();
  const size_t depth = layer.shape.depth();
  const bool depthwise = layer.depthwise();
  for (int32_t channel = 0; channel < layer.shape.output_channels; ++channel) {
    const size_t lane = layer.Lane(channel);
    for (int32_t tap = 0; tap < layer.taps(); ++tap) {
      const size_t from = (size_t{1} * channel * layer.taps() + tap) * depth;
      if (depthwise && layer.integer()) {
        packed.as<int16_t>()[tap * lanes + lane] =
            static_cast<int16_t>(codes[from] - layer.weight_zero_point);
      } else if (layer.integer()) {
        for (size_t i = 0; i < depth; ++i) {
          packed.as<int8_t>()[((tap * steps + i / 4) * lanes + lane) * 4 + i % 4] = codes[from + i];
        }
      } else {
        const size_t row = depthwise ? tap : tap * steps * 4;
        for (size_t i = 0; i < depth; ++i)
          packed.as<float>()[(row + i) * lanes + lane] = reals[from + i];
      }
    }
  }
  return packed;
}

void WriteFloatFinish(KernelWriter& writer, const Layer& layer) {
  AlignedBytes packed(sizeof(float) * 4 * layer.blocks());
  const std::span<const float> bias = writer.graph().Contents<float>(layer.operand(graph::kBias));
  for (int32_t channel = 0; channel < std::ssize(bias); ++channel) {
    packed.as<float>()[layer.Lane(channel)] = bias[channel];
  }
  writer.Constant("bias", "float4", std::move(packed));
  writer.Define("PADDING", "0.0f");
  writer.Define("FINISH(sum, block)",
                Format("clip(sum + bias[block], {})", writer.Pass(layer.reals)));
}

// Three rows of lanes: biases, mantissas and shifts.
void WriteIntegerFinish(KernelWriter& writer, const Layer& layer) {
  const graph::Graph& graph = writer.graph();
  const auto weights = graph.Contents<int8_t>(layer.operand(graph::kWeights));
  const auto bias = graph.Contents<int32_t>(layer.operand(graph::kBias));
  const auto scales = graph.Contents<portable::Multiplier>(layer.operand(graph::kScales));
  const size_t lanes = size_t{4} * layer.blocks();
  const size_t filter = layer.depthwise() ? 0 : layer.shape.filter_size();
  AlignedBytes packed(sizeof(int32_t) * 3 * lanes);
  for (int32_t channel = 0; channel < layer.shape.output_channels; ++channel) {
    uint32_t total = 0;
    for (const int8_t weight : weights.subspan(channel * filter, filter)) {
      total += weight - layer.weight_zero_point;
    }
    uint32_t* lane = packed.as<uint32_t>() + layer.Lane(channel);
    lane[0] = (bias.empty() ? 0 : bias[channel]) - total * layer.input_zero_point;
    lane[lanes] = scales[channel].mantissa;
    lane[2 * lanes] = scales[channel].shift;
  }
  writer.Constant("scales", "int4", std::move(packed));
  writer.Define("PADDING",
                Format(layer.depthwise() ? "{}" : "(char){}", writer.Pass(layer.input_zero_point)));
  if (layer.weight_zero_point != 0 && !layer.depthwise()) {
    writer.Define("WEIGHT_ZERO_POINT", writer.Pass(layer.weight_zero_point));
  }
  writer.Define("FINISH(sum, block)",
                Format("to_range(rescale(as_int4(sum + as_uint4(scales[block])), "
                       "scales[ALL_BLOCKS + block], scales[2 * ALL_BLOCKS + block]), {})",
                       writer.Pass(layer.codes)));
}

// The largest tile that still leaves enough work-items; with too few even so, they split the depth.
void WriteTiles(KernelWriter& writer, const Layer& layer) {
  const portable::ConvShape& shape = layer.shape;
  int32_t blocks = layer.group_blocks() % 2 == 0 ? 2 : 1;
  int32_t pixels = shape.output_pixels() >= 4 ? 4 : 1;
  const auto cells = [&] {
    return int64_t{layer.blocks() / blocks} * DivideRoundingUp(shape.output_pixels(), pixels);
  };
  if (cells() < writer.traits().busy_items || pixels == 1) blocks = 1;
  while (cells() < writer.traits().busy_items && pixels > 1) pixels /= 2;

  writer.Define("PIXELS", pixels);
  writer.Define("BLOCKS", blocks);
  writer.Define("OUTPUT_PIXELS", shape.output_pixels());
  writer.Define("POINTWISE", shape.pointwise());
  writer.Define("PADDED", graph::IsPadded(shape.rows) || graph::IsPadded(shape.columns));
  writer.Define("DEPTH", shape.depth());
  writer.Define("STEPS", layer.steps());
  writer.Define("GROUP_CHANNELS", layer.group_channels());
  writer.Define("GROUP_BLOCKS", layer.group_blocks());
  writer.Define("INPUT", layer.integer() ? "char4" : "float4");
  writer.Constant("weights", layer.integer() ? "char16" : "float4",
                  PackWeights(writer.graph(), layer));
  writer.SetBody(kTiles,
                 {.x = layer.blocks() / blocks,
                  .y = DivideRoundingUp(shape.output_pixels(), pixels),
                  .splits = pixels * blocks == 1 ? writer.SplitsFor(cells(), layer.steps()) : 1,
                  .tiled = true});
}

void WriteDepthwise(KernelWriter& writer, const Layer& layer) {
  const portable::Window& columns = layer.shape.columns;
  const int32_t lines = layer.shape.batch * layer.shape.rows.output;
  const auto span = [&](int64_t pixels) { return (pixels - 1) * columns.stride + columns.taps; };
  const auto tiles = [&](int32_t pixels) { return DivideRoundingUp(columns.output, pixels); };
  int32_t pixels = columns.dilation == 1 ? 4 : 1;
  while (pixels > 1 &&
         (span(pixels) > kMaxUnrolledSpan || pixels > columns.output ||
          int64_t{layer.blocks()} * lines * tiles(pixels) < writer.traits().busy_items)) {
    pixels /= 2;
  }
  writer.Define("PIXELS", pixels);
  writer.Define("ROW_TILES", tiles(pixels));
  writer.Define("SPAN", span(pixels));
  writer.Define("UNROLL_SPAN", span(pixels) <= kMaxUnrolledSpan ? "UNROLL" : "");
  writer.Define("WIDE", WideName(layer.output_type));
  writer.Define("WIDEN", Format("convert_{}", WideName(layer.output_type)));
  writer.Constant("weights", layer.integer() ? "short4" : "float4",
                  PackWeights(writer.graph(), layer));
  writer.SetBody(kDepthwise, {.x = layer.blocks(), .y = lines * tiles(pixels)});
}

void Write(KernelWriter& writer, const Layer& layer) {
  const portable::ConvShape& shape = layer.shape;
  writer.Define("ROWS", shape.rows);
  writer.Define("COLUMNS", shape.columns);
  writer.Define("CHANNELS_IN", shape.input_channels);
  writer.Define("CHANNELS_OUT", shape.output_channels);
  writer.Define("ALL_BLOCKS", layer.blocks());
  writer.Define("INTEGER", layer.integer());
  writer.Define("SUM", layer.integer() ? "uint4" : "float4");
  writer.Read("input", layer.integer() ? DataType::kInt8 : DataType::kFloat32,
              layer.operand(graph::kInput),
              (layer.depthwise() ? shape.input_channels : shape.depth()) % 4 == 0);
  (layer.integer() ? WriteIntegerFinish : WriteFloatFinish)(writer, layer);
  (layer.depthwise() ? WriteDepthwise : WriteTiles)(writer, layer);
  writer.Emits(layer.output_type, layer.operand(graph::kOutput), layer.group_channels());
}

template <typename Output>
std::optional<Layer> IntegerLayer(const graph::Node& node) {
  const auto* conv =
      node.As<portable::Conv<portable::IntegerArithmetic<int8_t, int32_t, Output>>>();
  if (conv == nullptr) return std::nullopt;
  const auto& [input_zero_point, weight_zero_point, codes] = conv->arithmetic;
  return Layer{&node, conv->shape,      graph::kDataTypeOf<Output>,
               {},    input_zero_point, weight_zero_point,
               codes};
}

std::optional<Layer> AsLayer(const graph::Node& node) {
  if (const auto* conv = node.As<portable::FloatConv>()) {
    return Layer{&node, conv->shape, DataType::kFloat32, conv->arithmetic.output};
  }
  if (auto layer = IntegerLayer<int8_t>(node)) return layer;
  if (auto layer = IntegerLayer<int16_t>(node)) return layer;
  return IntegerLayer<int32_t>(node);
}

bool IsCode(int32_t value) { return value >= INT8_MIN && value <= INT8_MAX; }

}  // namespace

std::optional<Rule> ConvolutionRule(const graph::Graph& graph, const graph::Node& node,
                                    const Traits& traits) {
  const std::optional<Layer> layer = AsLayer(node);
  if (!layer) return std::nullopt;
  for (const graph::ConvOperand which : {graph::kWeights, graph::kBias, graph::kScales}) {
    const graph::Value& operand = layer->operand(which);
    if (operand.present() && !graph.IsConstant(operand))
      return Object("its weights are not constant");
  }
  if (!IsCode(layer->input_zero_point) || !IsCode(layer->weight_zero_point)) {
    return Object("a zero point is outside the range of its type");
  }
  if (layer->packed_bytes() > traits.buffer_bytes) {
    return Object("its weights are larger than a buffer on the device can be");
  }
  return Rule{[layer = *layer](KernelWriter& writer) { Write(writer, layer); }};
}

}  // namespace twite::opencl
