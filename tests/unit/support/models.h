// Small models for tests of the C++ API.
#pragma once

#include <gtest/gtest.h>

#include <any>
#include <string>
#include <utility>
#include <vector>

#include "tflite/helpers.h"
#include "tflite/writer.h"
#include "twite/twite.h"

namespace twite {

using tflite::Builtin;
using tflite::Mentions;

inline testing::AssertionResult IsOk(const Status& status) {
  return status.ok() ? testing::AssertionSuccess()
                     : testing::AssertionFailure() << status.message();
}

inline TensorType Floats(Shape shape) { return {DataType::kFloat32, std::move(shape)}; }
inline TensorType Ints(Shape shape) { return {DataType::kInt32, std::move(shape)}; }

// Each method that adds a tensor gives its index.
struct TestSubgraph : tflite::Subgraph {
  int Add(const TensorType& type, std::string tensor_name = {}) {
    tflite::Tensor& tensor = tensors.emplace_back();
    static_cast<TensorType&>(tensor) = type;
    tensor.name = std::move(tensor_name);
    return static_cast<int>(tensors.size() - 1);
  }

  int Input(const TensorType& type) { return inputs.emplace_back(Add(type)); }

  template <typename T>
  int Constant(const TensorType& type, const std::vector<T>& values) {
    const int index = Add(type);
    tensors[index].data = tflite::BytesOf(values);
    return index;
  }

  int Op(Builtin code, std::vector<int> operands, const TensorType& type, std::any options = {}) {
    const int result = Add(type);
    operators.push_back({.code = code,
                         .inputs = std::move(operands),
                         .outputs = {result},
                         .options = std::move(options)});
    return result;
  }

  int Custom(std::string op_name, std::vector<int> operands, const TensorType& type) {
    const int result = Op(Builtin::CUSTOM, std::move(operands), type);
    operators.back().custom_name = std::move(op_name);
    return result;
  }
};

// These throw on failure, which fails the test with the message.
inline Model MakeModel(const tflite::Model& file, const ModelOptions& options = {}) {
  const auto bytes = std::make_shared<SharedBytes>(tflite::Write(file));
  return ValueOrThrow(Model::FromBytes(bytes->span(), bytes, options));
}

inline Instance MakeInstance(const tflite::Model& file, const ModelOptions& options = {}) {
  return ValueOrThrow(Instance::Create(MakeModel(file, options)));
}

template <typename T = float>
std::vector<T> Values(const TensorView& view) {
  return {view.as<T>().begin(), view.as<T>().end()};
}

template <typename T = float>
void Set(Instance& instance, int position, const std::vector<T>& values) {
  ThrowIfFailed(instance.SetInput(position, std::as_bytes(std::span(values))));
}

// Sets the first input, runs, and gives the first output.
inline std::vector<float> Call(Instance& instance, const std::vector<float>& input) {
  Set(instance, 0, input);
  ThrowIfFailed(instance.Run());
  return Values(instance.output(0));
}

}  // namespace twite
