#include "plugin/partition.h"

#include <algorithm>

#include "abi/tensors.h"
#include "base/error.h"
#include "runtime/compiled_model.h"
#include "runtime/tensors.h"

namespace twite::plugin {
namespace {

InstanceOptions ForSession(InstanceOptions options, const Loaded& loaded) {
  options.signature = loaded.signature;
  options.num_threads = std::max(options.num_threads, 1);
  return options;
}

void Resize(TfLiteContext& context, TfLiteTensor& tensor, const Shape& shape) {
  if (context.ResizeTensor(&context, &tensor, abi::MakeIntArray(shape).release()) != kTfLiteOk) {
    Fail(StatusCode::kRunFailed, "the host cannot give a tensor the shape {}", shape);
  }
}

}  // namespace

Partition::Partition(Piece piece, const InstanceOptions& options, Loader& loader)
    : inputs_(piece.InHost(piece.subgraph().inputs)),
      outputs_(piece.InHost(piece.subgraph().outputs)),
      variables_(FindVariables(piece)),
      follows_host_threads_(options.num_threads == 0),
      loaded_(loader.Load(std::move(piece.model))),
      session_(loaded_.model, ForSession(options, loaded_), loaded_.state),
      binding_(session_, inputs_, outputs_) {}

std::vector<Partition::Variable> Partition::FindVariables(const Piece& piece) {
  std::vector<Variable> variables;
  for (const tflite::Tensor& tensor : piece.subgraph().tensors) {
    if (tensor.is_variable) variables.push_back({tensor.index, piece.host_tensors[tensor.index]});
  }
  return variables;
}

// State that has grown with the batch no longer fits the host's tensor, and stays here.
void Partition::LocateVariables(const TfLiteContext& context) {
  for (Variable& variable : variables_) {
    const Result<TensorView> view =
        Catch([&] { return runtime::ReadTensor(session_, variable.tensor); });
    const TfLiteTensor& theirs = context.tensors[variable.host_tensor];
    const bool fits = view.ok() && view->bytes.size() == theirs.bytes &&
                      abi::ToAbi(view->info->element) == theirs.type;
    variable.memory = fits ? view->bytes : std::span<std::byte>();
  }
  variables_epoch_ = session_.state()->epoch();
}

void Partition::Prepare(TfLiteContext& context) {
  binding_.Release();
  if (follows_host_threads_) session_.SetThreads(std::max(context.recommended_num_threads, 1));
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    const TfLiteTensor& tensor = context.tensors[inputs_[i]];
    const runtime::Port& port = session_.inputs()[i];
    Require(tensor.type == abi::ToAbi(port.info().element),
            "{} was {}, but the host has made it {}", port.Describe(), port.info().element,
            TfLiteTypeGetName(tensor.type));
    session_.Resize(i, abi::ShapeOf(tensor));
  }
  session_.Prepare();
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    TfLiteTensor& tensor = context.tensors[outputs_[i]];
    if (tensor.type != kTfLiteString && session_.HasFixedShape(i)) {
      Resize(context, tensor, session_.outputs()[i].info().shape);
    } else if (tensor.allocation_type != kTfLiteDynamic) {
      tensor.allocation_type = kTfLiteDynamic;
      tensor.data = {};
    }
  }
  LocateVariables(context);
}

void Partition::Invoke(TfLiteContext& context) {
  // Writing strings can reshape a tensor, and the host does not prepare again for that.
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    const TfLiteTensor& tensor = context.tensors[inputs_[i]];
    if (tensor.allocation_type == kTfLiteDynamic &&
        !std::ranges::equal(abi::Values(tensor.dims), session_.inputs()[i].info().shape))
      Prepare(context);
  }
  binding_.Load(context.tensors);
  const auto theirs = [&](const Variable& variable) {
    return static_cast<std::byte*>(context.tensors[variable.host_tensor].data.data);
  };
  for (const Variable& variable : variables_)
    std::copy_n(theirs(variable), variable.memory.size(), variable.memory.data());

  const Status status = Catch([&] { session_.Run(); });
  if (!variables_.empty() && variables_epoch_ != session_.state()->epoch())
    LocateVariables(context);
  ThrowIfFailed(status);

  for (const Variable& variable : variables_)
    std::copy_n(variable.memory.data(), variable.memory.size(), theirs(variable));
  binding_.Store(context.tensors);
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    if (binding_.Delivers(i)) continue;
    const TensorView view = session_.outputs()[i].view();
    TfLiteTensor& tensor = context.tensors[outputs_[i]];
    Resize(context, tensor, view.info->shape);
    if (tensor.type == kTfLiteString) {
      runtime::StoreStrings(session_, view, tensor);
    } else {
      std::copy_n(view.bytes.data(), view.bytes.size(), static_cast<std::byte*>(tensor.data.data));
    }
  }
}

}  // namespace twite::plugin
