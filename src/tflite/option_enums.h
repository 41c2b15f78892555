// The values that each enum of the options may take: 0 to `last`.
#pragma once

#include <string_view>
#include <tuple>

#include "tflite/options.h"

namespace twite::tflite {

template <typename Enum>
struct EnumRange {
  std::string_view name;
  Enum last;
};

inline constexpr std::tuple kEnums = {
    EnumRange<Padding>{"padding", Padding::kValid},
    EnumRange<Activation>{"activation", Activation::kSignBit},
    EnumRange<WeightsFormat>{"weights format", WeightsFormat::kShuffled4x16Int8},
    EnumRange<LSHProjectionType>{"projection", LSHProjectionType::kDense},
    EnumRange<LSTMKernelType>{"kernel type", LSTMKernelType::kBasic},
    EnumRange<CombinerType>{"combiner", CombinerType::kSqrtN},
    EnumRange<MirrorPadMode>{"mode", MirrorPadMode::kSymmetric},
    EnumRange<RngAlgorithm>{"algorithm", RngAlgorithm::kThreeFry},
    EnumRange<ReduceWindowFunction>{"function", ReduceWindowFunction::kAny},
    EnumRange<CustomOptionsFormat>{"attribute format", CustomOptionsFormat::kFlexBuffers},
    EnumRange<DataType>{"tensor type", static_cast<DataType>(kDataTypeCount - 1)},
};

}  // namespace twite::tflite
