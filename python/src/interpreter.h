// The native half of twite.Interpreter: LiteRT's calls, which go by tensor index, over instances.
//
// Every member is guarded by the GIL. A long call gives the GIL up and marks the interpreter busy,
// and any other call meanwhile is an error. Calls that may move a tensor's memory are errors while
// a NumPy view of it lives.
#pragma once

#include <optional>
#include <vector>

#include "convert.h"
#include "twite/twite.h"

namespace twite::python {

class Interpreter {
 public:
  Interpreter(Model model, int num_threads);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  void Allocate(int subgraph);
  void Invoke(int subgraph);
  void Resize(int tensor, const Shape& shape, bool strict, int subgraph);

  void SetTensor(int tensor, nb::handle value, int subgraph);
  nb::object GetTensor(int tensor, int subgraph);
  // `self` is this object's Python wrapper, which the view keeps alive.
  nb::object ViewTensor(nb::handle self, int tensor);

  // The tensor with its current shape.
  const TensorInfo& Describe(int tensor, int subgraph);
  const SubgraphInfo& Structure(int subgraph) { return Find(subgraph).info; }
  PlanInfo Plan();

  const Model& model() const { return model_; }

 private:
  struct Subgraph {
    SubgraphInfo info;
    std::optional<Instance> instance;  // Made on first use. Only entry points can have one.
    bool allocated = false;
  };

  Subgraph& Find(int subgraph);
  Subgraph& EntryPoint(int subgraph);
  Subgraph& AllocatedFor(int tensor, int subgraph);
  void RequireNoViews() const;
  // Calls `step` without the GIL.
  void Perform(Instance& instance, Status (Instance::*step)());

  Model model_;
  int num_threads_;
  std::vector<std::optional<Subgraph>> subgraphs_;
  bool busy_ = false;
  int live_views_ = 0;
};

}  // namespace twite::python
