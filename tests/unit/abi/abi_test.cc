#include <cstddef>

#include "abi/builtin_data.h"
#include "abi/tensors.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/c/builtin_op_data.h"
#include "tflite/helpers.h"

namespace twite::abi {
namespace {

using namespace tflite;

// LiteRT's layouts on 64-bit Linux.
static_assert(sizeof(TfLiteTensor) == 112 && offsetof(TfLiteTensor, quantization) == 80);
static_assert(sizeof(TfLiteNode) == 80 && offsetof(TfLiteNode, builtin_data) == 40);
static_assert(sizeof(TfLiteRegistration) == 88 && sizeof(TfLiteRegistration_V1) == 64);
static_assert(sizeof(TfLiteContext) == 200 && offsetof(TfLiteContext, GetModelMetadata) == 176);
static_assert(sizeof(TfLiteDelegate) == 56 && sizeof(TfLitePoolParams) == 40);
static_assert(kTfLiteBuiltinStablehloCase == static_cast<int>(Builtin::STABLEHLO_CASE));

// The options as a kernel sees them, and as they come back from there.
template <typename Params, typename Options>
struct Trip {
  Trip(Builtin code, const Options& options, int version = 99, int rank = 0)
      : op{.code = code, .options = options},
        data(ExportBuiltinData(op)),
        params(*static_cast<const Params*>(data.get())),
        back(std::any_cast<Options>(ImportBuiltinData(code, version, data.get(), rank))) {}

  Operator op;
  Malloced<void> data;
  const Params& params;
  Options back;
};

TEST(BuiltinData, RenumbersEnumsAndSkipsFieldsThatTheVersionLacks) {
  const Conv2DOptions options = {Padding::kValid, 2, 3, Activation::kRelu6, 4, 5, DataType::kInt64};
  const Trip<TfLiteConvParams, Conv2DOptions> conv(Builtin::CONV_2D, options, 8);
  EXPECT_EQ(conv.params.padding, kTfLitePaddingValid);
  EXPECT_EQ(conv.params.stride_height, 3);
  EXPECT_EQ(conv.params.activation, kTfLiteActRelu6);
  EXPECT_EQ(conv.params.quantized_bias_type, kTfLiteInt64);
  EXPECT_EQ(conv.back.padding, Padding::kValid);
  EXPECT_EQ(conv.back.quantized_bias_type, DataType::kInt64);
  const Trip<TfLiteConvParams, Conv2DOptions> old(Builtin::CONV_2D, options, 7);
  EXPECT_EQ(old.back.dilation_h_factor, 5);
  EXPECT_EQ(old.back.quantized_bias_type, DataType::kFloat32);
}

TEST(BuiltinData, FollowsStructsInAnotherOrder) {
  const Trip<TfLiteConv3DParams, Conv3DOptions> conv(
      Builtin::CONV_3D, {Padding::kSame, 2, 3, 4, Activation::kRelu, 5, 6, 7});
  const TfLiteConv3DParams expected = {kTfLitePaddingSame, 3, 4, 2, 6, 7, 5, kTfLiteActRelu};
  EXPECT_EQ(std::memcmp(&conv.params, &expected, sizeof expected), 0);
  EXPECT_EQ(conv.back.dilation_d_factor, 5);
  const Trip<TfLiteResizeBilinearParams, ResizeBilinearOptions> resize(Builtin::RESIZE_BILINEAR,
                                                                       {9, 9, false, true});
  EXPECT_TRUE(!resize.params.align_corners && resize.params.half_pixel_centers &&
              resize.back.half_pixel_centers);
}

TEST(BuiltinData, CarriesListsAndText) {
  const Trip<TfLiteReshapeParams, ReshapeOptions> reshape(Builtin::RESHAPE, {{-1, 4}});
  EXPECT_EQ(reshape.params.num_dimensions, 2);
  EXPECT_EQ(reshape.back.new_shape, (Shape{-1, 4}));
  const Trip<TfLiteBucketizeParams, BucketizeOptions> buckets(Builtin::BUCKETIZE, {{1, 2, 3}});
  EXPECT_EQ(buckets.params.num_boundaries, 3);
  EXPECT_EQ(buckets.back.boundaries, (std::vector<float>{1, 2, 3}));
  const Trip<TfLiteStablehloGatherParams, StablehloGatherOptions> gather(
      Builtin::STABLEHLO_GATHER, {{1}, {}, {2, 3}, 4, {5}, true});
  EXPECT_EQ(gather.params.index_vector_dim, 4);
  EXPECT_EQ(gather.params.num_slice_sizes, 1);
  EXPECT_TRUE(gather.params.indices_are_sorted && gather.back.indices_are_sorted);
  const Trip<TfLiteStablehloReduceWindowParams, StablehloReduceWindowOptions> window(
      Builtin::STABLEHLO_REDUCE_WINDOW, {{2, 2}, {}, {}, {}, {0, 1, 2, 3}, 7}, 1, 2);
  EXPECT_EQ(window.back.window_strides, (std::vector<int64_t>{1, 1}));
  EXPECT_EQ(window.back.padding, (std::vector<int64_t>{0, 1, 2, 3}));
  EXPECT_EQ(window.params.body_subgraph_index, 7);
  const Trip<TfLiteStablehloCompositeParams, StableHLOCompositeOptions> composite(
      Builtin::STABLEHLO_COMPOSITE, {"odml.norm", 2, {8, 9}, {}, 3});
  EXPECT_STREQ(composite.params.name, "odml.norm");
  EXPECT_EQ(composite.params.attributes_size, 2);
  EXPECT_EQ(composite.params.version, 3);
  EXPECT_EQ(composite.back.composite_attributes, (std::vector<uint8_t>{8, 9}));
}

TEST(BuiltinData, RefusesWhatTheOtherSideCannotHold) {
  EXPECT_EQ(ExportBuiltinData({.code = Builtin::RELU}), nullptr);
  EXPECT_THROW(ExportBuiltinData({.code = Builtin::SQUEEZE, .options = SqueezeOptions{Shape(9)}}),
               Error);
  const TfLiteReshapeParams reshape = {.num_dimensions = 9};
  EXPECT_THROW(ImportBuiltinData(Builtin::RESHAPE, 1, &reshape, 0), Error);
  const TfLiteMulParams mul = {kTfLiteActSigmoid};
  EXPECT_THROW(ImportBuiltinData(Builtin::MUL, 1, &mul, 0), Error);
}

TEST(AbiTensors, CarryQuantisationAndSparsityThroughAClone) {
  Tensor tensor;
  static_cast<TensorType&>(tensor) = {DataType::kInt8, {2, 3}, {{0.5, 2}, {3, 3}, 0}};
  tensor.data = BytesOf<int8_t>({7, 8});
  tensor.sparsity = {{0, 1}, {}, {{false, 2}, {true, 0, {0, 1, 2}, {2, 0}}}};
  TfLiteTensor exported = ExportTensor(tensor);
  TfLiteTensor clone = TfLiteTensorClone(exported);
  TfLiteTensorFree(&exported);
  EXPECT_EQ(clone.allocation_type, kTfLiteMmapRo);
  EXPECT_EQ(clone.params.scale, 0);
  auto& affine = *static_cast<TfLiteAffineQuantization*>(clone.quantization.params);
  affine.zero_point->size = 1;
  const Tensor back = ImportTensor(clone, 0);
  EXPECT_EQ(static_cast<const TensorType&>(back), tensor);
  EXPECT_EQ(back.data.data(), tensor.data.data());
  EXPECT_EQ(back.sparsity->dimensions[1].indices, (Shape{2, 0}));
  clone.bytes = 1;
  EXPECT_TRUE(Mentions(Catch([&] { ImportTensor(clone, 0); }), "needs 2 bytes of data, but has 1"));
  affine.quantized_dimension = 1;
  EXPECT_TRUE(Mentions(Catch([&] { ImportTensor(clone, 0); }), "has 2 scales"));
  TfLiteTensorFree(&clone);
}

TEST(AbiTensors, ReallocateOnlyTheirOwnData) {
  TfLiteTensor tensor = {.allocation_type = kTfLiteArenaRw};
  EXPECT_EQ(TfLiteTensorRealloc(4, &tensor), kTfLiteOk);
  EXPECT_EQ(tensor.data.raw, nullptr);
  tensor.allocation_type = kTfLiteDynamic;
  ASSERT_EQ(TfLiteTensorRealloc(4, &tensor), kTfLiteOk);
  tensor.data.i32[0] = 42;
  ASSERT_EQ(TfLiteTensorRealloc(1 << 20, &tensor), kTfLiteOk);
  EXPECT_EQ(tensor.data.i32[0], 42);
  EXPECT_EQ(TfLiteTensorRealloc(SIZE_MAX, &tensor), kTfLiteError);
  EXPECT_EQ(tensor.bytes, 1 << 20);
  TfLiteTensorFree(&tensor);
}

}  // namespace
}  // namespace twite::abi
