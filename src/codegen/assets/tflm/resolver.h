// TFLite Micro's operator resolvers. A compiled model has its kernels already, so they only keep
// the count that applications check.
#ifndef TWITE_TFLM_RESOLVER_H_
#define TWITE_TFLM_RESOLVER_H_

#include <string.h>

#include "types.h"

// clang-format off
#define TWITE_TFLM_OPERATORS(X) \
  X(Abs) X(Add) X(AddN) X(ArgMax) X(ArgMin) X(AssignVariable) X(AveragePool2D) X(BatchMatMul) \
  X(BatchToSpaceNd) X(BroadcastArgs) X(BroadcastTo) X(CallOnce) X(Cast) X(Ceil) X(CircularBuffer) \
  X(Concatenation) X(Conv2D) X(Cos) X(CumSum) X(Decode) X(Delay) X(DepthToSpace) \
  X(DepthwiseConv2D) X(Dequantize) X(DetectionPostprocess) X(Div) X(DynamicUpdateSlice) X(Elu) \
  X(EmbeddingLookup) X(Energy) X(Equal) X(EthosU) X(Exp) X(ExpandDims) X(FftAutoScale) X(Fill) \
  X(FilterBank) X(FilterBankLog) X(FilterBankSpectralSubtraction) X(FilterBankSquareRoot) \
  X(Floor) X(FloorDiv) X(FloorMod) X(Framer) X(FullyConnected) X(Gather) X(GatherNd) X(Greater) \
  X(GreaterEqual) X(HardSwish) X(If) X(Irfft) X(L2Normalization) X(L2Pool2D) X(LeakyRelu) X(Less) \
  X(LessEqual) X(Log) X(LogSoftmax) X(LogicalAnd) X(LogicalNot) X(LogicalOr) X(Logistic) \
  X(MaxPool2D) X(Maximum) X(Mean) X(Minimum) X(MirrorPad) X(Mul) X(Neg) X(NotEqual) X(OverlapAdd) \
  X(PCAN) X(Pack) X(Pad) X(PadV2) X(Prelu) X(Quantize) X(ReadVariable) X(ReduceAll) X(ReduceMax) \
  X(ReduceMin) X(Relu) X(Relu6) X(Reshape) X(ResizeBilinear) X(ResizeNearestNeighbor) \
  X(ReverseV2) X(Rfft) X(Round) X(Rsqrt) X(SelectV2) X(Shape) X(Sin) X(Slice) X(Softmax) \
  X(SpaceToBatchNd) X(SpaceToDepth) X(Split) X(SplitV) X(Sqrt) X(Square) X(SquaredDifference) \
  X(Squeeze) X(Stacker) X(StridedSlice) X(Sub) X(Sum) X(Svdf) X(Tanh) X(Transpose) \
  X(TransposeConv) X(UnidirectionalSequenceLSTM) X(Unpack) X(VarHandle) X(While) X(Window) \
  X(ZerosLike)

#define TWITE_TFLM_REGISTRATIONS(X) \
  X(ADD) X(ADD_INT16) X(ADD_INT8) X(AVERAGE_POOL_2D) X(AVERAGE_POOL_2D_INT16) \
  X(AVERAGE_POOL_2D_INT8) X(BATCH_MATMUL) X(BATCH_MATMUL_INT16) X(BATCH_MATMUL_INT8) X(CONV_2D) \
  X(CONV_2D_INT16) X(CONV_2D_INT4) X(CONV_2D_INT8) X(CONV_2D_INT8REF) X(DEPTHWISE_CONV_2D) \
  X(DEPTHWISE_CONV_2D_INT16) X(DEPTHWISE_CONV_2D_INT4) X(DEPTHWISE_CONV_2D_INT8) \
  X(FULLY_CONNECTED) X(FULLY_CONNECTED_INT16) X(FULLY_CONNECTED_INT4) X(FULLY_CONNECTED_INT8) \
  X(MAXIMUM) X(MAXIMUM_INT8) X(MAX_POOL_2D) X(MAX_POOL_2D_INT16) X(MAX_POOL_2D_INT8) X(MINIMUM) \
  X(MINIMUM_INT8) X(MUL) X(MUL_INT8) X(PAD) X(PAD_INT8) X(SOFTMAX) X(SOFTMAX_INT16) \
  X(SOFTMAX_INT8) X(SOFTMAX_INT8_INT16) X(SVDF) X(SVDF_INT8) X(TRANSPOSE) X(TRANSPOSE_CONV) \
  X(TRANSPOSE_CONV_INT8) X(TRANSPOSE_INT8) X(UNIDIRECTIONAL_SEQUENCE_LSTM) \
  X(UNIDIRECTIONAL_SEQUENCE_LSTM_INT16) X(UNIDIRECTIONAL_SEQUENCE_LSTM_INT8)
// clang-format on

struct TFLMRegistration {};

namespace tflite {

#define TWITE_TFLM_REGISTER(name) \
  inline TFLMRegistration Register_##name() { return {}; }
TWITE_TFLM_REGISTRATIONS(TWITE_TFLM_REGISTER)

class MicroOpResolver {};

class AllOpsResolver : public MicroOpResolver {};

template <unsigned int kCapacity>
class MicroMutableOpResolver : public MicroOpResolver {
 public:
  MicroMutableOpResolver() = default;
  explicit MicroMutableOpResolver(void* /*error_reporter*/) {}

#define TWITE_TFLM_ADD(name) \
  TfLiteStatus Add##name(const TFLMRegistration& = {}) { return AddCustom(#name, nullptr); }
  TWITE_TFLM_OPERATORS(TWITE_TFLM_ADD)

  // Fails if the name is there already, or there is no room.
  TfLiteStatus AddCustom(const char* name, const TFLMRegistration* /*registration*/) {
    for (unsigned int i = 0; i < count_; ++i) {
      if (strcmp(names_[i], name) == 0) return kTfLiteError;
    }
    if (count_ == kCapacity) return kTfLiteError;
    names_[count_++] = name;
    return kTfLiteOk;
  }

  unsigned int GetRegistrationLength() const { return count_; }

 private:
  const char* names_[kCapacity + 1] = {};
  unsigned int count_ = 0;
};

}  // namespace tflite

#endif
