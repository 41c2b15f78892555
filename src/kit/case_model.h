// A KernelCase as a model of one node, with the mock graph as its other subgraphs.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tflite/model.h"
#include "twite/kernel_runner.h"

namespace twite::kit {

// In subgraph 0, tensor i is the case's input i, and its outputs follow.
class CaseModel {
 public:
  explicit CaseModel(const KernelCase& test);
  CaseModel(const CaseModel&) = delete;
  CaseModel& operator=(const CaseModel&) = delete;

  const tflite::Model& model() const { return model_; }
  const std::vector<KernelRegistration>& kernels() const { return kernels_; }

  // A mock subgraph's only state is its count of calls, as an int64_t.
  static constexpr size_t kCounterBytes = sizeof(int64_t);

 private:
  struct Mock {
    MockSubgraph subgraph;
    std::string name;
    Kernel kernel;
  };

  tflite::Subgraph AddMock(const MockSubgraph& subgraph);

  tflite::Model model_;
  std::deque<Mock> mocks_;
  std::vector<KernelRegistration> kernels_;
};

}  // namespace twite::kit
