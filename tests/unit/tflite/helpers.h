// What the tests of the file format share.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "tflite/model.h"
#include "tflite/options.h"

namespace twite::tflite {

template <typename T>
SharedBytes BytesOf(const std::vector<T>& values) {
  return SharedBytes::Copy(std::as_bytes(std::span(values)));
}

inline SharedBytes BytesOf(std::string_view text) {
  return SharedBytes::Copy(std::as_bytes(std::span(text)));
}

inline std::string_view TextOf(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <typename T>
std::vector<T> ValuesOf(const SharedBytes& bytes) {
  const auto* first = reinterpret_cast<const T*>(bytes.data());
  return {first, first + bytes.size() / sizeof(T)};
}

inline testing::AssertionResult Mentions(const Status& status, std::string_view text) {
  if (status.message().find(text) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got: " << (status.ok() ? "success" : status.message());
}

// sum = x + weights, all float32[2,2].
inline Model AddModel() {
  Model model;
  Subgraph& graph = model.subgraphs.emplace_back();
  for (const char* name : {"x", "weights", "sum"}) {
    Tensor& tensor = graph.tensors.emplace_back();
    tensor.name = name;
    tensor.shape = {2, 2};
  }
  graph.tensors[1].data = BytesOf<float>({1, 2, 3, 4});
  graph.operators = {
      {.code = Builtin::ADD, .inputs = {0, 1}, .outputs = {2}, .options = AddOptions{}}};
  graph.inputs = {0};
  graph.outputs = {2};
  return model;
}

}  // namespace twite::tflite
