// TensorFlow operators that a built-in one can stand in for. A converter leaves them in a model,
// named "Flex" + their own name, when LiteRT's kernel lacks the type or rank that they are used at.
#include "graph/movement.h"
#include "ops/flex/attributes.h"
#include "ops/lowering.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"
#include "tflite/options.h"
#include "tflite/printable.h"

namespace twite::ops {
namespace {

// Gives a twin its options, and its inputs if they differ.
using Adapter = void(const Context& context, const FlexAttributes& attributes,
                     tflite::Operator& twin);

void LowerTwin(const Context& context, Builtin code, Adapter* adapt) {
  tflite::Operator twin = {
      .code = code, .inputs = context.op().inputs, .outputs = context.op().outputs};
  if (adapt != nullptr) adapt(context, FlexAttributes(context.op()), twin);
  std::vector<Value> values(context.subgraph().tensors.size());
  for (const int input : twin.inputs) {
    if (input < 0) continue;
    values[input] = context.Tensor(input);
    context.lowering().Bound(values[input], {});  // An earlier frame may have lain here.
  }
  FindDefinition(twin)->lower(
      Context(context.lowering(), context.builder().origin().subgraph, twin, values));
  for (int position = 0; position < context.output_count(); ++position) {
    const Value& output = values[context.file_output(position).index];
    if (output.present()) context.SetOutput(position, output);
  }
}

template <Builtin kCode, Adapter* kAdapt = nullptr>
void Twin(const Context& context) {
  LowerTwin(context, kCode, kAdapt);
}

void ChannelsLast(const Context&, const FlexAttributes& attributes, tflite::Operator&) {
  const std::string_view format = attributes.String("data_format", "NHWC");
  if (format != "NHWC")
    Unsupported("the data format is {}; NHWC is implemented", tflite::Printable(format));
}

// An attribute with an entry for each axis of an image, as {rows, columns}.
std::array<int32_t, 2> Spatial(const FlexAttributes& attributes, std::string_view name) {
  const std::vector<int32_t> values = attributes.Ints(name);
  if (values.empty()) return {1, 1};
  if (values.size() != 4 || values[0] != 1 || values[3] != 1) {
    Unsupported("\"{}\" is {}; [1,rows,columns,1] is implemented", name, values);
  }
  return {values[1], values[2]};
}

template <typename Options>
Options WindowOptions(const Context& context, const FlexAttributes& attributes,
                      tflite::Operator& twin) {
  ChannelsLast(context, attributes, twin);
  const std::string_view padding = attributes.String("padding", "VALID");
  if (padding != "SAME" && padding != "VALID") {
    Unsupported("the padding is {}; SAME and VALID are implemented", tflite::Printable(padding));
  }
  const auto [rows, columns] = Spatial(attributes, "strides");
  return {padding == "SAME" ? tflite::Padding::kSame : tflite::Padding::kValid, columns, rows};
}

// TensorFlow's filters are [row, column, input channel, output channel or multiplier].
template <typename Options>
void Convolution(const Context& context, const FlexAttributes& attributes, tflite::Operator& twin) {
  auto options = WindowOptions<Options>(context, attributes, twin);
  const auto [rows, columns] = Spatial(attributes, "dilations");
  options.dilation_h_factor = rows;
  options.dilation_w_factor = columns;
  twin.options = options;
  const Value filter = context.Input(1, "filter", 4);
  // The output tensor holds the rearranged filter until the twin has read it.
  context.SetOutput(
      0, twin.code == Builtin::CONV_2D
             ? graph::Transpose(context.builder(), filter, {3, 0, 1, 2})
             : filter.View({1, filter.dim(0), filter.dim(1), Product(filter.shape, 2, 4)}));
  twin.inputs = {twin.inputs[0], twin.outputs[0]};
}

void Pool(const Context& context, const FlexAttributes& attributes, tflite::Operator& twin) {
  auto options = WindowOptions<tflite::Pool2DOptions>(context, attributes, twin);
  const auto [rows, columns] = Spatial(attributes, "ksize");
  options.filter_height = rows;
  options.filter_width = columns;
  twin.options = options;
}

void Adjoints(const Context&, const FlexAttributes& attributes, tflite::Operator& twin) {
  twin.options = tflite::BatchMatMulOptions{
      .adj_x = attributes.Int("adj_x", attributes.Int("transpose_a")) != 0,
      .adj_y = attributes.Int("adj_y", attributes.Int("transpose_b")) != 0};
}

void Masks(const Context&, const FlexAttributes& attributes, tflite::Operator& twin) {
  twin.options = tflite::StridedSliceOptions{
      attributes.Int("begin_mask"), attributes.Int("end_mask"), attributes.Int("ellipsis_mask"),
      attributes.Int("new_axis_mask"), attributes.Int("shrink_axis_mask")};
}

int32_t TakeAxisInput(const Context& context, tflite::Operator& twin) {
  Require(context.input_count() >= 2, "the axis is missing");
  twin.inputs.pop_back();
  return KnownInteger(context, context.input_count() - 1, "axis");
}

void Concat(const Context& context, const FlexAttributes&, tflite::Operator& twin) {
  twin.options = tflite::ConcatenationOptions{TakeAxisInput(context, twin)};
}

void GatherAxis(const Context& context, const FlexAttributes& attributes, tflite::Operator& twin) {
  twin.options = tflite::GatherOptions{TakeAxisInput(context, twin), attributes.Int("batch_dims")};
}

template <typename Options>
void Axis(const Context&, const FlexAttributes& attributes, tflite::Operator& twin) {
  twin.options = Options{.axis = attributes.Int("axis")};
}

void Squeeze(const Context&, const FlexAttributes& attributes, tflite::Operator& twin) {
  twin.options = tflite::SqueezeOptions{attributes.Ints("squeeze_dims")};
}

void KeepDims(const Context&, const FlexAttributes& attributes, tflite::Operator& twin) {
  twin.options = tflite::ReducerOptions{attributes.Int("keep_dims") != 0};
}

void Slope(const Context&, const FlexAttributes& attributes, tflite::Operator& twin) {
  twin.options = tflite::LeakyReluOptions{attributes.Float("alpha", 0.2F)};
}

void UnitBeta(const Context&, const FlexAttributes&, tflite::Operator& twin) {
  twin.options = tflite::SoftmaxOptions{1};
}

void MirrorMode(const Context&, const FlexAttributes& attributes, tflite::Operator& twin) {
  const bool symmetric = attributes.String("mode", "REFLECT") == "SYMMETRIC";
  twin.options = tflite::MirrorPadOptions{symmetric ? tflite::MirrorPadMode::kSymmetric
                                                    : tflite::MirrorPadMode::kReflect};
}

}  // namespace

// Each entry's types must be among its twin's.
Definitions FlexTwinOperators() {
  using enum tflite::Builtin;
  constexpr TypeSet kAny = TypeSet::Any();
  constexpr TypeSet kReal = {kFloat32};
  constexpr TypeSet kNumbers = {kFloat32, kInt32, kInt64};
  static constexpr Definition kDefinitions[] = {
      {"FlexAdd", Twin<ADD>, kNumbers},
      {"FlexAddV2", Twin<ADD>, kNumbers},
      {"FlexBiasAdd", Twin<ADD, ChannelsLast>, kNumbers},
      {"FlexSub", Twin<SUB>, kNumbers},
      {"FlexMul", Twin<MUL>, kNumbers},
      {"FlexDiv", Twin<DIV>, kNumbers},
      {"FlexRealDiv", Twin<DIV>, kReal},
      {"FlexFloorDiv", Twin<FLOOR_DIV>, kNumbers},
      {"FlexFloorMod", Twin<FLOOR_MOD>, kNumbers},
      {"FlexPow", Twin<POW>, kReal},
      {"FlexMaximum", Twin<MAXIMUM>, kNumbers},
      {"FlexMinimum", Twin<MINIMUM>, kNumbers},
      {"FlexSquaredDifference", Twin<SQUARED_DIFFERENCE>, kReal},
      {"FlexEqual", Twin<EQUAL>, kNumbers},
      {"FlexNotEqual", Twin<NOT_EQUAL>, kNumbers},
      {"FlexLess", Twin<LESS>, kNumbers},
      {"FlexLessEqual", Twin<LESS_EQUAL>, kNumbers},
      {"FlexGreater", Twin<GREATER>, kNumbers},
      {"FlexGreaterEqual", Twin<GREATER_EQUAL>, kNumbers},
      {"FlexSelectV2", Twin<SELECT_V2>, kNumbers, 1},
      {"FlexCast", Twin<CAST>,
       kNumbers | TypeSet{kBool, kFloat16, kFloat64, kInt8, kUInt8, kInt16}},
      {"FlexAbs", Twin<ABS>, kReal},
      {"FlexNeg", Twin<NEG>, kNumbers},
      {"FlexExp", Twin<EXP>, kReal},
      {"FlexLog", Twin<LOG>, kReal},
      {"FlexSqrt", Twin<SQRT>, kReal},
      {"FlexRsqrt", Twin<RSQRT>, kReal},
      {"FlexSquare", Twin<SQUARE>, kReal},
      {"FlexTanh", Twin<TANH>, kReal},
      {"FlexSigmoid", Twin<LOGISTIC>, kReal},
      {"FlexRelu", Twin<RELU>, kReal},
      {"FlexRelu6", Twin<RELU6>, kReal},
      {"FlexElu", Twin<ELU>, kReal},
      {"FlexLeakyRelu", Twin<LEAKY_RELU, Slope>, kReal},
      {"FlexSoftmax", Twin<SOFTMAX, UnitBeta>, kReal},
      {"FlexSum", Twin<SUM, KeepDims>, kNumbers},
      {"FlexMean", Twin<MEAN, KeepDims>, kNumbers},
      {"FlexProd", Twin<REDUCE_PROD, KeepDims>, kNumbers},
      {"FlexMax", Twin<REDUCE_MAX, KeepDims>, kNumbers},
      {"FlexMin", Twin<REDUCE_MIN, KeepDims>, kNumbers},
      {"FlexAll", Twin<REDUCE_ALL, KeepDims>, {kBool}},
      {"FlexAny", Twin<REDUCE_ANY, KeepDims>, {kBool}},
      {"FlexConv2D", Twin<CONV_2D, Convolution<tflite::Conv2DOptions>>, kReal},
      {"FlexDepthwiseConv2dNative",
       Twin<DEPTHWISE_CONV_2D, Convolution<tflite::DepthwiseConv2DOptions>>, kReal},
      {"FlexMaxPool", Twin<MAX_POOL_2D, Pool>, kReal},
      {"FlexAvgPool", Twin<AVERAGE_POOL_2D, Pool>, kReal},
      {"FlexMatMul", Twin<BATCH_MATMUL, Adjoints>, kReal},
      {"FlexBatchMatMul", Twin<BATCH_MATMUL, Adjoints>, kReal},
      {"FlexBatchMatMulV2", Twin<BATCH_MATMUL, Adjoints>, kReal},
      {"FlexTranspose", Twin<TRANSPOSE>, kAny},
      {"FlexReshape", Twin<RESHAPE>, kAny},
      {"FlexSqueeze", Twin<SQUEEZE, Squeeze>, kAny},
      {"FlexExpandDims", Twin<EXPAND_DIMS>, kAny},
      {"FlexSlice", Twin<SLICE>, kAny},
      {"FlexStridedSlice", Twin<STRIDED_SLICE, Masks>, kAny},
      {"FlexConcatV2", Twin<CONCATENATION, Concat>, kAny},
      {"FlexPack", Twin<PACK, Axis<tflite::PackOptions>>, kAny},
      {"FlexUnpack", Twin<UNPACK, Axis<tflite::UnpackOptions>>, kAny},
      {"FlexSplit", Twin<SPLIT>, kAny, 1},
      {"FlexSplitV", Twin<SPLIT_V>, kAny},
      {"FlexPad", Twin<PAD>, kAny},
      {"FlexPadV2", Twin<PADV2>, kAny},
      {"FlexMirrorPad", Twin<MIRROR_PAD, MirrorMode>, kAny},
      {"FlexTile", Twin<TILE>, kAny},
      {"FlexReverseV2", Twin<REVERSE_V2>, kAny},
      {"FlexBroadcastTo", Twin<BROADCAST_TO>, kAny},
      {"FlexFill", Twin<FILL>, kAny, 1},
      {"FlexRange", Twin<RANGE>, kNumbers},
      {"FlexGatherV2", Twin<GATHER, GatherAxis>, kAny},
      {"FlexGatherNd", Twin<GATHER_ND>, kAny},
      {"FlexScatterNd", Twin<SCATTER_ND>, kNumbers, 1},
  };
  return kDefinitions;
}

}  // namespace twite::ops
