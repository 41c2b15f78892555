// The native half of twite.Interpreter: LiteRT's calls, over one instance for each signature.
//
// Every member is guarded by the GIL. A long call gives the GIL up and marks the interpreter busy,
// and any other call meanwhile is an error. Calls that may move a tensor's memory are errors while
// a NumPy view of it lives.
#pragma once

#include <vector>

#include "convert.h"
#include "subgraph.h"
#include "twite/twite.h"

namespace twite::python {

class Interpreter {
 public:
  Interpreter(Model model, InstanceOptions options, bool keep_all_tensors);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  void Allocate(int subgraph);
  void Invoke(int subgraph);
  void Resize(int tensor, const Shape& shape, bool strict, int subgraph);
  // The one call that is allowed while the interpreter is busy.
  void Cancel();

  void SetTensor(int tensor, nb::handle value, int subgraph);
  nb::object GetTensor(int tensor, int subgraph);
  // `self` is this object's Python wrapper, which the view keeps alive.
  nb::object ViewTensor(nb::handle self, int tensor);

  // The tensor with its current shape.
  TensorInfo Describe(int tensor, int subgraph);
  const SubgraphInfo& Structure(int subgraph) { return Find(subgraph).info; }

  // The main subgraph's instance, for a call that may move its memory.
  Instance& MainInstance();

  const Model& model() const { return model_; }
  bool has_no_views() const { return live_views_ == 0; }

 private:
  Subgraph& Find(int subgraph);
  Subgraph& EntryPoint(int subgraph);
  Subgraph& AllocatedFor(int tensor, int subgraph);
  nb::object GetOtherTensor(int tensor, int subgraph);
  void SetStrings(int tensor, nb::handle array, int subgraph);
  nb::object Copy(const TensorView& tensor) const;
  void RequireNoViews() const;

  Model model_;
  InstanceOptions options_;
  bool keep_all_tensors_;
  bool has_loop_;
  std::vector<Subgraph> subgraphs_;
  bool busy_ = false;
  int live_views_ = 0;
};

}  // namespace twite::python
