// The options of built-in operators, declared once. A struct's fields are those of the file's
// table, in slot order and with its defaults; the reader and the writer are derived from that by
// reflection. Tables without fields have no struct. The reader checks enums and subgraph indices;
// all other values are for the operator's definition to check.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "twite/tensor.h"

namespace twite::tflite {

enum class Padding : int8_t { kSame, kValid };
enum class Activation : int8_t { kNone, kRelu, kReluN1To1, kRelu6, kTanh, kSignBit };
enum class WeightsFormat : int8_t { kDefault, kShuffled4x16Int8 };
enum class LSHProjectionType : int8_t { kUnknown, kSparse, kDense };
enum class LSTMKernelType : int8_t { kFull, kBasic };
enum class CombinerType : int8_t { kSum, kMean, kSqrtN };
enum class MirrorPadMode : int8_t { kReflect, kSymmetric };
enum class RngAlgorithm : int8_t { kDefault, kPhilox, kThreeFry };
enum class ReduceWindowFunction : int32_t {
  kUnsupported,
  kAdd,
  kMul,
  kMinimum,
  kMaximum,
  kAll,
  kAny
};
enum class CustomOptionsFormat : int8_t { kFlexBuffers };

// A kTag is the table's number in the file's first options union, or this plus its number in the
// second.
inline constexpr int kSecondUnion = 256;

struct Conv2DOptions {
  static constexpr int kTag = 1;
  Padding padding = Padding::kSame;
  int32_t stride_w = 0;
  int32_t stride_h = 0;
  Activation fused_activation_function = Activation::kNone;
  int32_t dilation_w_factor = 1;
  int32_t dilation_h_factor = 1;
  DataType quantized_bias_type = DataType::kFloat32;
};

struct DepthwiseConv2DOptions {
  static constexpr int kTag = 2;
  Padding padding = Padding::kSame;
  int32_t stride_w = 0;
  int32_t stride_h = 0;
  int32_t depth_multiplier = 0;
  Activation fused_activation_function = Activation::kNone;
  int32_t dilation_w_factor = 1;
  int32_t dilation_h_factor = 1;
};

struct LSHProjectionOptions {
  static constexpr int kTag = 4;
  LSHProjectionType type = LSHProjectionType::kUnknown;
};

struct Pool2DOptions {
  static constexpr int kTag = 5;
  Padding padding = Padding::kSame;
  int32_t stride_w = 0;
  int32_t stride_h = 0;
  int32_t filter_width = 0;
  int32_t filter_height = 0;
  Activation fused_activation_function = Activation::kNone;
};

struct SVDFOptions {
  static constexpr int kTag = 6;
  int32_t rank = 0;
  Activation fused_activation_function = Activation::kNone;
  bool asymmetric_quantize_inputs = false;
};

struct RNNOptions {
  static constexpr int kTag = 7;
  Activation fused_activation_function = Activation::kNone;
  bool asymmetric_quantize_inputs = false;
};

struct FullyConnectedOptions {
  static constexpr int kTag = 8;
  Activation fused_activation_function = Activation::kNone;
  WeightsFormat weights_format = WeightsFormat::kDefault;
  bool keep_num_dims = false;
  bool asymmetric_quantize_inputs = false;
  DataType quantized_bias_type = DataType::kFloat32;
};

struct SoftmaxOptions {
  static constexpr int kTag = 9;
  float beta = 0;
};

struct ConcatenationOptions {
  static constexpr int kTag = 10;
  int32_t axis = 0;
  Activation fused_activation_function = Activation::kNone;
};

struct AddOptions {
  static constexpr int kTag = 11;
  Activation fused_activation_function = Activation::kNone;
  bool pot_scale_int16 = true;
};

struct L2NormOptions {
  static constexpr int kTag = 12;
  Activation fused_activation_function = Activation::kNone;
};

struct LocalResponseNormalizationOptions {
  static constexpr int kTag = 13;
  int32_t radius = 0;
  float bias = 0;
  float alpha = 0;
  float beta = 0;
};

struct LSTMOptions {
  static constexpr int kTag = 14;
  Activation fused_activation_function = Activation::kNone;
  float cell_clip = 0;
  float proj_clip = 0;
  LSTMKernelType kernel_type = LSTMKernelType::kFull;
  bool asymmetric_quantize_inputs = false;
};

struct ResizeBilinearOptions {
  static constexpr int kTag = 15;
  int32_t new_height = 0;  // Retired.
  int32_t new_width = 0;   // Retired.
  bool align_corners = false;
  bool half_pixel_centers = false;
};

struct ReshapeOptions {
  static constexpr int kTag = 17;
  std::vector<int32_t> new_shape;
};

struct SkipGramOptions {
  static constexpr int kTag = 18;
  int32_t ngram_size = 0;
  int32_t max_skip_size = 0;
  bool include_all_ngrams = false;
};

struct SpaceToDepthOptions {
  static constexpr int kTag = 19;
  int32_t block_size = 0;
};

struct EmbeddingLookupSparseOptions {
  static constexpr int kTag = 20;
  CombinerType combiner = CombinerType::kSum;
};

struct MulOptions {
  static constexpr int kTag = 21;
  Activation fused_activation_function = Activation::kNone;
};

struct GatherOptions {
  static constexpr int kTag = 23;
  int32_t axis = 0;
  int32_t batch_dims = 0;
};

struct ReducerOptions {
  static constexpr int kTag = 27;
  bool keep_dims = false;
};

struct SubOptions {
  static constexpr int kTag = 28;
  Activation fused_activation_function = Activation::kNone;
  bool pot_scale_int16 = true;
};

struct DivOptions {
  static constexpr int kTag = 29;
  Activation fused_activation_function = Activation::kNone;
};

struct SqueezeOptions {
  static constexpr int kTag = 30;
  std::vector<int32_t> squeeze_dims;
};

struct SequenceRNNOptions {
  static constexpr int kTag = 31;
  bool time_major = false;
  Activation fused_activation_function = Activation::kNone;
  bool asymmetric_quantize_inputs = false;
};

struct StridedSliceOptions {
  static constexpr int kTag = 32;
  int32_t begin_mask = 0;
  int32_t end_mask = 0;
  int32_t ellipsis_mask = 0;
  int32_t new_axis_mask = 0;
  int32_t shrink_axis_mask = 0;
  bool offset = false;
};

struct SplitOptions {
  static constexpr int kTag = 35;
  int32_t num_splits = 0;
};

struct CastOptions {
  static constexpr int kTag = 37;
  DataType in_data_type = DataType::kFloat32;
  DataType out_data_type = DataType::kFloat32;
};

struct ArgMaxOptions {
  static constexpr int kTag = 40;
  DataType output_type = DataType::kFloat32;
};

struct TransposeConvOptions {
  static constexpr int kTag = 49;
  Padding padding = Padding::kSame;
  int32_t stride_w = 0;
  int32_t stride_h = 0;
  Activation fused_activation_function = Activation::kNone;
  DataType quantized_bias_type = DataType::kFloat32;
};

struct SparseToDenseOptions {
  static constexpr int kTag = 50;
  bool validate_indices = false;
};

struct ShapeOptions {
  static constexpr int kTag = 55;
  DataType out_type = DataType::kFloat32;
};

struct ArgMinOptions {
  static constexpr int kTag = 57;
  DataType output_type = DataType::kFloat32;
};

struct FakeQuantOptions {
  static constexpr int kTag = 58;
  float min = 0;
  float max = 0;
  int32_t num_bits = 0;
  bool narrow_range = false;
};

struct PackOptions {
  static constexpr int kTag = 59;
  int32_t values_count = 0;
  int32_t axis = 0;
};

struct OneHotOptions {
  static constexpr int kTag = 61;
  int32_t axis = 0;
};

struct UnpackOptions {
  static constexpr int kTag = 64;
  int32_t num = 0;
  int32_t axis = 0;
};

struct BidirectionalSequenceLSTMOptions {
  static constexpr int kTag = 69;
  Activation fused_activation_function = Activation::kNone;
  float cell_clip = 0;
  float proj_clip = 0;
  bool merge_outputs = false;
  bool time_major = true;
  bool asymmetric_quantize_inputs = false;
};

struct BidirectionalSequenceRNNOptions {
  static constexpr int kTag = 70;
  bool time_major = false;
  Activation fused_activation_function = Activation::kNone;
  bool merge_outputs = false;
  bool asymmetric_quantize_inputs = false;
};

struct UnidirectionalSequenceLSTMOptions {
  static constexpr int kTag = 71;
  Activation fused_activation_function = Activation::kNone;
  float cell_clip = 0;
  float proj_clip = 0;
  bool time_major = false;
  bool asymmetric_quantize_inputs = false;
  bool diagonal_recurrent_tensors = false;
};

struct ResizeNearestNeighborOptions {
  static constexpr int kTag = 74;
  bool align_corners = false;
  bool half_pixel_centers = false;
};

struct LeakyReluOptions {
  static constexpr int kTag = 75;
  float alpha = 0;
};

struct MirrorPadOptions {
  static constexpr int kTag = 77;
  MirrorPadMode mode = MirrorPadMode::kReflect;
};

struct SplitVOptions {
  static constexpr int kTag = 79;
  int32_t num_splits = 0;
};

struct UniqueOptions {
  static constexpr int kTag = 80;
  DataType idx_out_type = DataType::kInt32;
};

struct ReverseSequenceOptions {
  static constexpr int kTag = 87;
  int32_t seq_dim = 0;
  int32_t batch_dim = 0;
};

struct IfOptions {
  static constexpr int kTag = 92;
  int32_t then_subgraph_index = 0;
  int32_t else_subgraph_index = 0;
};

struct WhileOptions {
  static constexpr int kTag = 93;
  int32_t cond_subgraph_index = 0;
  int32_t body_subgraph_index = 0;
};

struct DepthToSpaceOptions {
  static constexpr int kTag = 94;
  int32_t block_size = 0;
};

struct BatchMatMulOptions {
  static constexpr int kTag = 101;
  bool adj_x = false;
  bool adj_y = false;
  bool asymmetric_quantize_inputs = false;
};

struct CumsumOptions {
  static constexpr int kTag = 102;
  bool exclusive = false;
  bool reverse = false;
};

struct CallOnceOptions {
  static constexpr int kTag = 103;
  int32_t init_subgraph_index = 0;
};

struct Conv3DOptions {
  static constexpr int kTag = 106;
  Padding padding = Padding::kSame;
  int32_t stride_d = 0;
  int32_t stride_w = 0;
  int32_t stride_h = 0;
  Activation fused_activation_function = Activation::kNone;
  int32_t dilation_d_factor = 1;
  int32_t dilation_w_factor = 1;
  int32_t dilation_h_factor = 1;
};

struct HashtableOptions {
  static constexpr int kTag = 107;
  int32_t table_id = 0;
  DataType key_dtype = DataType::kFloat32;
  DataType value_dtype = DataType::kFloat32;
};

struct VarHandleOptions {
  static constexpr int kTag = 111;
  std::string container;
  std::string shared_name;
};

struct RandomOptions {
  static constexpr int kTag = 114;
  int64_t seed = 0;
  int64_t seed2 = 0;
};

struct BucketizeOptions {
  static constexpr int kTag = 115;
  std::vector<float> boundaries;
};

struct GeluOptions {
  static constexpr int kTag = 116;
  bool approximate = false;
};

struct StablehloScatterOptions {
  static constexpr int kTag = kSecondUnion + 7;
  bool indices_are_sorted = false;
  std::vector<int64_t> update_window_dims;
  std::vector<int64_t> inserted_window_dims;
  std::vector<int64_t> scatter_dims_to_operand_dims;
  int64_t index_vector_dim = 0;
  bool unique_indices = false;
  int32_t update_computation_subgraph_index = 0;
};

struct StablehloPadOptions {
  static constexpr int kTag = kSecondUnion + 10;
  std::vector<int64_t> edge_padding_low;
  std::vector<int64_t> edge_padding_high;
  std::vector<int64_t> interior_padding;
};

struct StablehloReduceWindowOptions {
  static constexpr int kTag = kSecondUnion + 13;
  std::vector<int64_t> window_dimensions;
  std::vector<int64_t> window_strides;
  std::vector<int64_t> base_dilations;
  std::vector<int64_t> window_dilations;
  std::vector<int64_t> padding;
  int32_t body_subgraph_index = 0;
};

struct StablehloGatherOptions {
  static constexpr int kTag = kSecondUnion + 16;
  std::vector<int64_t> offset_dims;
  std::vector<int64_t> collapsed_slice_dims;
  std::vector<int64_t> start_index_map;
  int64_t index_vector_dim = 0;
  std::vector<int64_t> slice_sizes;
  bool indices_are_sorted = false;
};

struct StablehloRngBitGeneratorOptions {
  static constexpr int kTag = kSecondUnion + 19;
  RngAlgorithm algorithm = RngAlgorithm::kDefault;
};

struct ReduceWindowOptions {
  static constexpr int kTag = kSecondUnion + 20;
  ReduceWindowFunction reduce_function = ReduceWindowFunction::kUnsupported;
};

struct StableHLOCompositeOptions {
  static constexpr int kTag = kSecondUnion + 21;
  std::string name;
  int32_t decomposition_subgraph_index = 0;
  std::vector<uint8_t> composite_attributes;
  CustomOptionsFormat composite_attributes_format = CustomOptionsFormat::kFlexBuffers;
  int32_t version = 0;
};

struct StablehloCaseOptions {
  static constexpr int kTag = kSecondUnion + 23;
  std::vector<int32_t> branch_subgraph_indices;
};

// Stands for a table that has fields but no struct here. It cannot be written back.
struct UnknownOptions {
  int tag = 0;
};

template <typename... Options>
struct OptionsList {};

using AllOptions = OptionsList<
    Conv2DOptions, DepthwiseConv2DOptions, LSHProjectionOptions, Pool2DOptions, SVDFOptions,
    RNNOptions, FullyConnectedOptions, SoftmaxOptions, ConcatenationOptions, AddOptions,
    L2NormOptions, LocalResponseNormalizationOptions, LSTMOptions, ResizeBilinearOptions,
    ReshapeOptions, SkipGramOptions, SpaceToDepthOptions, EmbeddingLookupSparseOptions, MulOptions,
    GatherOptions, ReducerOptions, SubOptions, DivOptions, SqueezeOptions, SequenceRNNOptions,
    StridedSliceOptions, SplitOptions, CastOptions, ArgMaxOptions, TransposeConvOptions,
    SparseToDenseOptions, ShapeOptions, ArgMinOptions, FakeQuantOptions, PackOptions, OneHotOptions,
    UnpackOptions, BidirectionalSequenceLSTMOptions, BidirectionalSequenceRNNOptions,
    UnidirectionalSequenceLSTMOptions, ResizeNearestNeighborOptions, LeakyReluOptions,
    MirrorPadOptions, SplitVOptions, UniqueOptions, ReverseSequenceOptions, IfOptions, WhileOptions,
    DepthToSpaceOptions, BatchMatMulOptions, CumsumOptions, CallOnceOptions, Conv3DOptions,
    HashtableOptions, VarHandleOptions, RandomOptions, BucketizeOptions, GeluOptions,
    StablehloScatterOptions, StablehloPadOptions, StablehloReduceWindowOptions,
    StablehloGatherOptions, StablehloRngBitGeneratorOptions, ReduceWindowOptions,
    StableHLOCompositeOptions, StablehloCaseOptions>;

}  // namespace twite::tflite
