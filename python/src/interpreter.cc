#include "interpreter.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "arrays.h"
#include "base/error.h"
#include "base/format.h"
#include "interrupt.h"
#include "runtime/port.h"
#include "stored.h"

namespace twite::python {
namespace {

class Busy {
 public:
  explicit Busy(bool& flag) : flag_(flag) { flag_ = true; }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy() { flag_ = false; }

 private:
  bool& flag_;
};

[[noreturn]] void NotAnInput(PyObject* exception_type, const Subgraph& subgraph, int tensor) {
  Raise(exception_type, Format("tensor {} ({}) is not an input; the inputs are {}", tensor,
                               Repr(subgraph.Tensor(tensor).name), subgraph.info.inputs));
}

const TensorView& RequireData(const TensorView& view) {
  if (view.bytes.size() == view.info->bytes()) return view;
  Raise(PyExc_ValueError,
        Format("tensor {} has no data yet; call invoke() first", view.info->index));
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

Interpreter::Interpreter(Model model, InstanceOptions options, bool keep_all_tensors)
    : model_(std::move(model)),
      options_(std::move(options)),
      keep_all_tensors_(keep_all_tensors),
      has_loop_(HasLoop(model_)) {
  for (int i = 0; i < model_.subgraph_count(); ++i) subgraphs_.emplace_back(model_, i);
  EntryPoint(0);
}

void Interpreter::Allocate(int subgraph) {
  Subgraph& entry = EntryPoint(subgraph);
  RequireNoViews();
  const Busy busy(busy_);
  entry.allocated = false;
  Check(PyExc_RuntimeError, WithoutGil([&] { return entry.instance->Prepare(); }));
  entry.allocated = true;
}

void Interpreter::Invoke(int subgraph) {
  Subgraph& entry = Find(subgraph);
  RequireNoViews();
  if (!entry.allocated) {
    Raise(PyExc_RuntimeError, "the model is not ready; call allocate_tensors() before invoke()");
  }
  const Busy busy(busy_);
  std::optional<CancelOnInterrupt> interrupt;
  if (has_loop_) interrupt.emplace(std::vector{&*entry.instance});
  const Status status = WithoutGil([&] { return entry.instance->Run(); });
  if (status.code() == StatusCode::kCancelled && PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
  Check(PyExc_RuntimeError, status);
}

void Interpreter::Resize(int tensor, const Shape& shape, bool strict, int subgraph) {
  Subgraph& entry = EntryPoint(subgraph);
  RequireNoViews();
  const int position = entry.InputPosition(tensor);
  if (position < 0) NotAnInput(PyExc_RuntimeError, entry, tensor);
  if (strict) {
    const TensorInfo& stored = entry.Tensor(tensor);
    Check(PyExc_RuntimeError, Catch([&] { runtime::RequireOnlyFreeChanges(stored, shape); }));
  }
  if (entry.instance->input(position).info->shape == shape) return;
  Check(PyExc_RuntimeError, entry.instance->Resize(position, shape));
  entry.allocated = false;
}

void Interpreter::Cancel() {
  for (Subgraph& entry : subgraphs_) {
    if (entry.instance) entry.instance->Cancel();
  }
}

void Interpreter::SetTensor(int tensor, nb::handle value, int subgraph) {
  // Converting may run Python code, and so other threads: it comes before every check.
  const nb::object array = ContiguousArray(value);
  Subgraph& entry = AllocatedFor(tensor, subgraph);
  if (const int position = entry.InputPosition(tensor); position >= 0) {
    const TensorInfo& input = *entry.instance->input(position).info;
    if (input.element == DataType::kString) return SetStrings(tensor, array, subgraph);
    Check(PyExc_ValueError, entry.instance->SetInput(position, TensorBytes(array, input)));
  } else if (const std::optional<TensorView> variable = entry.Variable(tensor)) {
    const std::span<const std::byte> bytes = TensorBytes(array, *variable->info);
    std::copy(bytes.begin(), bytes.end(), variable->bytes.data());
  } else {
    NotAnInput(PyExc_ValueError, entry, tensor);
  }
}

void Interpreter::SetStrings(int tensor, nb::handle array, int subgraph) {
  const std::vector<std::string> strings = TensorStrings(array, Describe(tensor, subgraph));
  const std::vector<std::string_view> views(strings.begin(), strings.end());
  Subgraph& entry = AllocatedFor(tensor, subgraph);
  Check(PyExc_ValueError, entry.instance->SetStrings(entry.InputPosition(tensor), views));
}

// Any instance can read its siblings' strings.
nb::object Interpreter::Copy(const TensorView& tensor) const {
  if (tensor.info->element != DataType::kString) return CopyToArray(tensor);
  return StringArray(tensor.info->shape,
                     Unwrap(PyExc_ValueError, subgraphs_[0].instance->Strings(tensor)));
}

nb::object Interpreter::GetTensor(int tensor, int subgraph) {
  Subgraph& entry = Find(subgraph);
  if (nb::object values = SparseValues(model_, subgraph, entry.Tensor(tensor).index)) return values;
  if (!entry.allocated) return GetOtherTensor(tensor, subgraph);
  const std::optional<TensorView> view = entry.InputOrOutput(tensor);
  return view ? Copy(RequireData(*view)) : GetOtherTensor(tensor, subgraph);
}

nb::object Interpreter::GetOtherTensor(int tensor, int subgraph) {
  Subgraph& entry = Find(subgraph);
  const bool computed = entry.computed[entry.Tensor(tensor).index];
  if (!computed) {
    const Result<TensorView> constant = model_.Constant(subgraph, tensor);
    if (constant.ok()) return Copy(*constant);
  }
  Instance& instance = *AllocatedFor(tensor, subgraph).instance;
  if (computed) RequireNoViews();  // Reading it may run the model again.
  const Busy busy(busy_);
  return Copy(Unwrap(PyExc_ValueError, WithoutGil([&] { return instance.ReadTensor(tensor); })));
}

nb::object Interpreter::ViewTensor(nb::handle self, int tensor) {
  Subgraph& entry = AllocatedFor(tensor, 0);
  std::optional<TensorView> view = entry.InputOrOutput(tensor);
  if (!view) view = entry.Variable(tensor);
  if (!view) return ReadOnly(GetOtherTensor(tensor, 0));

  struct Loan {
    Loan(nb::handle self, int& count) : self(nb::borrow(self)), count(++count) {}
    ~Loan() { --count; }
    nb::object self;
    int& count;
  };
  auto loan = std::make_unique<Loan>(self, live_views_);
  nb::capsule owner(loan.get(), [](void* ended) noexcept { delete static_cast<Loan*>(ended); });
  static_cast<void>(loan.release());
  return ViewAsArray(RequireData(*view), std::move(owner));
}

TensorInfo Interpreter::Describe(int tensor, int subgraph) {
  Subgraph& entry = Find(subgraph);
  const TensorInfo& stored = entry.Tensor(tensor);
  if (!entry.instance) return stored;
  if (const std::optional<TensorView> view = entry.InputOrOutput(tensor)) return *view->info;
  return entry.allocated ? Unwrap(PyExc_ValueError, entry.instance->DescribeTensor(tensor))
                         : stored;
}

Instance& Interpreter::MainInstance() {
  Subgraph& main = Find(0);
  RequireNoViews();
  return *main.instance;
}

Subgraph& Interpreter::Find(int subgraph) {
  if (busy_) {
    Raise(PyExc_RuntimeError,
          "another thread is running this interpreter; give each thread an interpreter of its own");
  }
  if (subgraph < 0 || std::cmp_greater_equal(subgraph, subgraphs_.size())) {
    Raise(PyExc_ValueError,
          Format("there is no subgraph {}; the model has {}", subgraph, subgraphs_.size()));
  }
  return subgraphs_[subgraph];
}

Subgraph& Interpreter::EntryPoint(int subgraph) {
  Subgraph& entry = Find(subgraph);
  if (entry.instance) return entry;
  InstanceOptions options = options_;
  if (subgraph != 0) options.signature = SignatureKey(model_, subgraph);
  // LiteRT gives RuntimeError for a delegate that fails.
  Instance instance = Unwrap(options.host.delegates.empty() ? PyExc_ValueError : PyExc_RuntimeError,
                             subgraph == 0 ? Instance::Create(model_, options)
                                           : subgraphs_[0].instance->CreateSibling(options));
  if (keep_all_tensors_) {
    Check(PyExc_ValueError, instance.KeepTensors(ComputedValues(model_, subgraph)));
  }
  entry.instance = std::move(instance);
  return entry;
}

Subgraph& Interpreter::AllocatedFor(int tensor, int subgraph) {
  Subgraph& entry = Find(subgraph);
  const TensorInfo& info = entry.Tensor(tensor);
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

}  // namespace twite::python
