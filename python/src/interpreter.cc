#include "interpreter.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "arrays.h"
#include "base/format.h"

namespace twite::python {
namespace {

// -1 if absent.
int PositionOf(int tensor, const std::vector<int>& tensors) {
  const auto found = std::find(tensors.begin(), tensors.end(), tensor);
  return found == tensors.end() ? -1 : static_cast<int>(found - tensors.begin());
}

const TensorInfo& FileTensor(const SubgraphInfo& subgraph, int tensor) {
  if (tensor < 0 || std::cmp_greater_equal(tensor, subgraph.tensors.size())) {
    Raise(PyExc_ValueError,
          Format("there is no tensor {}; the subgraph has {}", tensor, subgraph.tensors.size()));
  }
  return subgraph.tensors[tensor];
}

int InputPosition(const SubgraphInfo& subgraph, int tensor, PyObject* exception_type) {
  const TensorInfo& info = FileTensor(subgraph, tensor);
  const int position = PositionOf(tensor, subgraph.inputs);
  if (position >= 0) return position;
  Raise(exception_type, Format("tensor {} ({}) is not an input; the inputs are {}", tensor,
                               Repr(info.name), subgraph.inputs));
}

std::optional<TensorView> InputOrOutput(const SubgraphInfo& subgraph, Instance& instance,
                                        int tensor) {
  if (const int input = PositionOf(tensor, subgraph.inputs); input >= 0) {
    return instance.input(input);
  }
  if (const int output = PositionOf(tensor, subgraph.outputs); output >= 0) {
    return instance.output(output);
  }
  return std::nullopt;
}

TensorView Readable(const SubgraphInfo& subgraph, Instance& instance, int tensor) {
  const std::optional<TensorView> view = InputOrOutput(subgraph, instance, tensor);
  if (!view) Raise(PyExc_ValueError, Format("tensor {} is not an input or output", tensor));
  if (view->bytes.size() != view->info->bytes()) {
    Raise(PyExc_ValueError, Format("tensor {} has no data yet; call invoke() first", tensor));
  }
  return *view;
}

void RequireFreeDimensions(const TensorInfo& tensor, const Shape& shape) {
  const Shape& signature = tensor.shape_signature;
  const auto fits = [](int32_t wanted, int32_t given) { return wanted == -1 || wanted == given; };
  if (std::equal(signature.begin(), signature.end(), shape.begin(), shape.end(), fits)) return;
  Raise(PyExc_RuntimeError,
        Format("a strict resize changes only the free dimensions of tensor {} ({}), which is "
               "{}; got {}",
               tensor.index, Repr(tensor.name), signature, shape));
}

// An empty or repeated key would choose another subgraph.
const std::string& SignatureKey(const Model& model, int subgraph) {
  std::set<std::string_view> taken = {""};
  for (const Signature& signature : model.signatures()) {
    if (taken.insert(signature.key).second && signature.subgraph == subgraph) return signature.key;
  }
  Raise(PyExc_ValueError, Format("subgraph {} has no signature with a key of its own", subgraph));
}

}  // namespace

Interpreter::Interpreter(Model model, int num_threads)
    : model_(std::move(model)), num_threads_(num_threads), subgraphs_(model_.subgraph_count()) {
  EntryPoint(0);
}

void Interpreter::Allocate(int subgraph) {
  Subgraph& entry = EntryPoint(subgraph);
  RequireNoViews();
  entry.allocated = false;
  Perform(*entry.instance, &Instance::Prepare);
  entry.allocated = true;
}

void Interpreter::Invoke(int subgraph) {
  Subgraph& entry = Find(subgraph);
  RequireNoViews();
  if (!entry.allocated) {
    Raise(PyExc_RuntimeError, "the model is not ready; call allocate_tensors() before invoke()");
  }
  Perform(*entry.instance, &Instance::Run);
}

void Interpreter::Resize(int tensor, const Shape& shape, bool strict, int subgraph) {
  Subgraph& entry = EntryPoint(subgraph);
  RequireNoViews();
  const int position = InputPosition(entry.info, tensor, PyExc_RuntimeError);
  if (strict) RequireFreeDimensions(entry.info.tensors[tensor], shape);
  if (entry.instance->input(position).info->shape == shape) return;
  Check(PyExc_RuntimeError, entry.instance->Resize(position, shape));
  entry.allocated = false;
}

void Interpreter::SetTensor(int tensor, nb::handle value, int subgraph) {
  // Converting may run Python code, and so other threads: it comes before every check.
  const nb::object array = ContiguousArray(value);
  Subgraph& entry = AllocatedFor(tensor, subgraph);
  CopyFromArray(array, entry.instance->input(InputPosition(entry.info, tensor, PyExc_ValueError)));
}

nb::object Interpreter::GetTensor(int tensor, int subgraph) {
  Subgraph& entry = AllocatedFor(tensor, subgraph);
  const TensorView view = Readable(entry.info, *entry.instance, tensor);
  return CopyToArray(*view.info, view.bytes);
}

nb::object Interpreter::ViewTensor(nb::handle self, int tensor) {
  struct Loan {
    Loan(nb::handle self, int& count) : self(nb::borrow(self)), count(++count) {}
    ~Loan() { --count; }
    nb::object self;
    int& count;
  };
  auto loan = std::make_unique<Loan>(self, live_views_);
  nb::capsule owner(loan.get(), [](void* ended) noexcept { delete static_cast<Loan*>(ended); });
  static_cast<void>(loan.release());
  Subgraph& entry = AllocatedFor(tensor, 0);
  return ViewAsArray(Readable(entry.info, *entry.instance, tensor), std::move(owner));
}

const TensorInfo& Interpreter::Describe(int tensor, int subgraph) {
  Subgraph& entry = Find(subgraph);
  const TensorInfo& stored = FileTensor(entry.info, tensor);
  if (!entry.instance) return stored;
  const std::optional<TensorView> view = InputOrOutput(entry.info, *entry.instance, tensor);
  return view ? *view->info : stored;
}

PlanInfo Interpreter::Plan() {
  Allocate(0);
  return Unwrap(PyExc_RuntimeError, Find(0).instance->Describe());
}

Interpreter::Subgraph& Interpreter::Find(int subgraph) {
  if (busy_) {
    Raise(PyExc_RuntimeError,
          "another thread is running this interpreter; give each thread an interpreter of its own");
  }
  if (subgraph < 0 || std::cmp_greater_equal(subgraph, subgraphs_.size())) {
    Raise(PyExc_ValueError,
          Format("there is no subgraph {}; the model has {}", subgraph, subgraphs_.size()));
  }
  std::optional<Subgraph>& entry = subgraphs_[subgraph];
  if (!entry) entry = Subgraph{Unwrap(PyExc_ValueError, model_.subgraph(subgraph))};
  return *entry;
}

Interpreter::Subgraph& Interpreter::EntryPoint(int subgraph) {
  Subgraph& entry = Find(subgraph);
  if (entry.instance) return entry;
  InstanceOptions options{.num_threads = num_threads_};
  if (subgraph != 0) options.signature = SignatureKey(model_, subgraph);
  entry.instance = Unwrap(PyExc_ValueError, Instance::Create(model_, options));
  return entry;
}

Interpreter::Subgraph& Interpreter::AllocatedFor(int tensor, int subgraph) {
  Subgraph& entry = Find(subgraph);
  const TensorInfo& info = FileTensor(entry.info, tensor);
  if (entry.allocated) return entry;
  Raise(PyExc_ValueError, Format("tensor {} ({}) has no memory; call allocate_tensors() first",
                                 tensor, Repr(info.name)));
}

void Interpreter::RequireNoViews() const {
  if (live_views_ == 0) return;
  Raise(PyExc_RuntimeError,
        "an array from tensor() still holds a reference to the interpreter's memory, which this "
        "call may move; delete the array, and keep only the function that tensor() returned");
}

void Interpreter::Perform(Instance& instance, Status (Instance::*step)()) {
  busy_ = true;
  const Status status = [&] {
    const nb::gil_scoped_release release;
    return (instance.*step)();
  }();
  busy_ = false;
  Check(PyExc_RuntimeError, status);
}

}  // namespace twite::python
