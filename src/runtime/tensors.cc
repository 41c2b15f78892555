#include "runtime/tensors.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/host.h"
#include "runtime/survey.h"
#include "tflite/printable.h"

namespace twite::runtime {
namespace {

const tflite::Subgraph& SubgraphOf(const Session& session) {
  return session.model()->file().subgraphs[session.subgraph()];
}

Port* FindInputOrOutput(Session& session, int tensor) {
  for (std::vector<Port>* ports : {&session.inputs(), &session.outputs()}) {
    for (Port& port : *ports) {
      if (port.info().index == tensor) return &port;
    }
  }
  return nullptr;
}

bool IsConstant(const tflite::Tensor& tensor) {
  return !tensor.data.empty() || tensor.count() == 0;
}

[[noreturn]] void NeverComputed(const tflite::Tensor& tensor) {
  Fail(StatusCode::kInvalidArgument, "{} has no data, and no operator computes it",
       tflite::DescribeTensor(tensor));
}

// A copy of the outputs, which go back as they were when it ends.
class SavedOutputs {
 public:
  explicit SavedOutputs(std::vector<Port>& ports) : ports_(ports) {
    for (const Port& port : ports) {
      copies_.push_back({port.info().shape, {port.memory().begin(), port.memory().end()}});
    }
  }
  SavedOutputs(const SavedOutputs&) = delete;
  SavedOutputs& operator=(const SavedOutputs&) = delete;

  ~SavedOutputs() {
    for (size_t i = 0; i < ports_.size(); ++i) {
      if (ports_[i].info().shape != copies_[i].shape) continue;
      std::copy_n(copies_[i].bytes.data(), copies_[i].bytes.size(), ports_[i].memory().data());
    }
  }

  bool Unchanged() const {
    return std::ranges::equal(ports_, copies_, [](const Port& port, const Copy& copy) {
      return port.info().shape == copy.shape && std::ranges::equal(port.memory(), copy.bytes);
    });
  }

 private:
  struct Copy {
    Shape shape;
    std::vector<std::byte> bytes;
  };
  std::vector<Port>& ports_;
  std::vector<Copy> copies_;
};

[[noreturn]] void CannotRecompute(const tflite::Tensor& tensor, std::string_view reason) {
  Fail(StatusCode::kInvalidArgument,
       "{} was not kept by the last run, and cannot be computed again, as {}; keep it, then run",
       tflite::DescribeTensor(tensor), reason);
}

void Recompute(Session& session, const tflite::Tensor& tensor) {
  constexpr std::string_view kInputsChanged = "an input has changed since";
  if (!session.last_run().succeeded) {
    Fail(StatusCode::kInvalidArgument, "{} has no value yet; run the model first",
         tflite::DescribeTensor(tensor));
  }
  if (session.Prepare().stateful()) CannotRecompute(tensor, "the model has state");
  if (session.last_run().inputs_changed) CannotRecompute(tensor, kInputsChanged);

  const SavedOutputs outputs(session.outputs());
  // The caller may have written straight into an input. Only the same plan is sure to give the same
  // bits, so that is the one that checks.
  session.Run();
  if (!outputs.Unchanged()) {
    session.Forget();
    CannotRecompute(tensor, kInputsChanged);
  }
  const std::vector<int> before = session.kept_tensors();
  if (std::ranges::count(before, tensor.index) > 0) return;
  std::vector<int> kept = before;
  kept.push_back(tensor.index);
  session.Keep(kept);
  try {
    session.Prepare();
    session.Run();
  } catch (const Error&) {
    session.Keep(before);
    throw;
  }
}

TensorView ReadVariable(Session& session, const tflite::Tensor& tensor) {
  session.Prepare();
  const std::string name = ops::VariableName(session.model()->file(), session.subgraph(), tensor);
  for (const TensorView& view : session.state()->Views()) {
    if (view.info->name == name) return view;
  }
  Fail(StatusCode::kInvalidArgument, "{} is a variable that no operator uses",
       tflite::DescribeTensor(tensor));
}

}  // namespace

int FindTensor(Session& session, std::string_view name) {
  std::vector<int32_t> found;
  for (const tflite::Tensor& tensor : SubgraphOf(session).tensors) {
    if (tensor.name == name) found.push_back(tensor.index);
  }
  if (found.size() == 1) return found[0];
  if (found.empty()) {
    Fail(StatusCode::kInvalidArgument, "there is no tensor \"{}\"", tflite::Printable(name));
  }
  Fail(StatusCode::kInvalidArgument, "tensors {} are all named \"{}\"; give an index", found,
       tflite::Printable(name));
}

void KeepTensors(Session& session, const std::vector<int>& tensors) {
  const std::vector<bool> computed = ComputedTensors(SubgraphOf(session));
  std::vector<bool> seen(computed.size());
  std::vector<int> inner;
  for (const int index : tensors) {
    const tflite::Tensor& tensor = session.model()->Tensor(session.subgraph(), index);
    if (seen[index] || FindInputOrOutput(session, index) != nullptr) continue;
    seen[index] = true;
    if (computed[index]) {
      inner.push_back(index);
    } else if (!tensor.is_variable && !IsConstant(tensor)) {
      NeverComputed(tensor);
    }
  }
  session.Keep(inner);
}

TensorView ReadTensor(Session& session, int index) {
  const tflite::Tensor& tensor = session.model()->Tensor(session.subgraph(), index);
  if (const Port* port = FindInputOrOutput(session, index)) {
    if (port->memory().size() == port->info().bytes()) return port->view();
    Fail(StatusCode::kInvalidArgument, "{} has no value yet; run the model first",
         port->Describe());
  }
  if (session.state()->hosting() != nullptr) RequireVisible(session, tensor);
  const auto position = [&] {
    const std::vector<int>& kept = session.kept_tensors();
    return static_cast<size_t>(std::ranges::find(kept, index) - kept.begin());
  };
  if (position() < session.last_run().kept) return session.kept()[position()].view();
  if (ComputedTensors(SubgraphOf(session))[index]) {
    Recompute(session, tensor);
    return session.kept()[position()].view();
  }
  if (tensor.is_variable) return ReadVariable(session, tensor);
  if (!IsConstant(tensor)) NeverComputed(tensor);
  return session.model()->Constant(session.subgraph(), index);
}

TensorInfo DescribeTensor(Session& session, int index) {
  TensorInfo info = session.model()->Tensor(session.subgraph(), index);
  const Plan& plan = session.Prepare().plan();
  if (const Port* port = FindInputOrOutput(session, index)) return port->info();
  if (plan.shapes[index]) info.shape = *plan.shapes[index];
  for (size_t i = 0; i < session.last_run().kept; ++i) {
    if (session.kept()[i].info().index == index) info.shape = session.kept()[i].info().shape;
  }
  return info;
}

}  // namespace twite::runtime
