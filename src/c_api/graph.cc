#include "c_api/graph.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "abi/tensors.h"
#include "runtime/compiled_model.h"
#include "runtime/survey.h"

namespace twite::c_api {

Graph::Graph(Instance instance, const Reporter& reporter)
    : instance_(std::move(instance)),
      session_(SessionOf(instance_)),
      reporter_(reporter),
      file_(session_.model()->Subgraph(session_.subgraph())),
      slots_(file_.tensors.size()),
      outputs_(AssignRoles()),
      binding_(session_, file_.inputs, outputs_) {
  tensors_.reserve(file_.tensors.size());
  for (const tflite::Tensor& stored : file_.tensors) {
    TfLiteTensor& tensor = tensors_.emplace_back(abi::ExportTensor(stored));
    const Role role = slots_[stored.index].role;
    if (role == Role::kVariable) variables_.push_back(stored.index);
    if (role == Role::kOther) continue;
    // The engine holds these a byte each.
    if (BitsPerElement(stored.element) < 8) {
      tensor.type = kTfLiteInt8;
      tensor.bytes = stored.count();
    }
    tensor.data = {};
    if (tensor.type == kTfLiteString) {
      tensor.allocation_type = kTfLiteDynamic;
      continue;
    }
    tensor.allocation_type = stored.is_variable ? kTfLiteArenaRwPersistent : kTfLiteArenaRw;
    tensor.allocation = this;
  }
  for (int i = 0; i < std::ssize(file_.inputs); ++i) {
    if (tensors_[file_.inputs[i]].type == kTfLiteString) text_inputs_.push_back(i);
  }
}

Graph::~Graph() {
  for (TfLiteTensor& tensor : tensors_) TfLiteTensorFree(&tensor);
}

std::vector<int> Graph::AssignRoles() {
  const std::vector<bool> computed = runtime::ComputedTensors(file_);
  for (const tflite::Tensor& tensor : file_.tensors) {
    if (computed[tensor.index]) slots_[tensor.index].role = Role::kInner;
    if (tensor.is_variable) slots_[tensor.index].role = Role::kVariable;
  }
  for (const int input : file_.inputs) slots_[input].role = Role::kInput;
  std::vector<int> outputs;
  for (const int output : file_.outputs) {
    const bool is_own = slots_[output].role == Role::kInner;
    if (is_own) slots_[output].role = Role::kOutput;
    outputs.push_back(is_own ? output : -1);
  }
  return outputs;
}

// LiteRT uses `allocation` only for constants.
Graph* Graph::Of(const TfLiteTensor& tensor) {
  const TfLiteAllocationType type = tensor.allocation_type;
  if (type != kTfLiteArenaRw && type != kTfLiteArenaRwPersistent && type != kTfLiteCustom)
    return nullptr;
  return static_cast<Graph*>(const_cast<void*>(tensor.allocation));
}

TfLiteTensor& Graph::Tensor(int index) {
  session_.model()->Tensor(session_.subgraph(), index);  // Checks the index.
  TfLiteTensor& tensor = tensors_[index];
  // A package checks its constants, and may only put them in place, when they are wanted.
  if (tensor.allocation_type == kTfLiteMmapRo) session_.model()->Source();
  if (allocated_ && slots_[index].role == Role::kInner && !slots_[index].kept) {
    const TensorInfo info = ValueOrThrow(instance_.DescribeTensor(index));
    abi::SetDims(tensor, info.shape);
    if (tensor.type != kTfLiteString)
      tensor.bytes = TensorType{*abi::FromAbi(tensor.type), info.shape}.bytes();
  }
  return tensor;
}

int Graph::IndexOf(const TfLiteTensor* tensor) const {
  const TfLiteTensor* first = tensors_.data();
  if (std::less()(tensor, first) || !std::less()(tensor, first + tensors_.size())) {
    Fail(StatusCode::kInvalidArgument, "the tensor is not one of this interpreter's");
  }
  return static_cast<int>(tensor - first);
}

void Graph::Resize(int index, std::span<const int> dims, bool strict) {
  TfLiteTensor& tensor = Tensor(index);
  const tflite::Tensor& stored = file_.tensors[index];
  const Shape shape(dims.begin(), dims.end());
  if (slots_[index].role != Role::kInput) {
    Fail(StatusCode::kInvalidArgument, "{} is not an input, so it cannot be resized",
         tflite::DescribeTensor(stored));
  }
  if (strict) runtime::RequireOnlyFreeChanges(stored, shape);
  for (int i = 0; i < std::ssize(file_.inputs); ++i) {
    if (file_.inputs[i] != index || instance_.input(i).info->shape == shape) continue;
    binding_.Release();
    session_.Resize(i, shape);
    allocated_ = false;
    if (tensor.type == kTfLiteString) continue;
    tensor.bytes = instance_.input(i).bytes.size();
    if (tensor.allocation_type != kTfLiteCustom) tensor.data = {};
  }
  abi::SetDims(tensor, shape);
}

bool Graph::IsMoved(int index) const {
  const void* data = tensors_[index].data.data;
  return data != nullptr && data != slots_[index].shown;
}

// Points the tensor at Twite's memory, unless the caller has moved it.
void Graph::Show(int index, const TensorView& view) {
  TfLiteTensor& tensor = tensors_[index];
  Slot& slot = slots_[index];
  if (tensor.type == kTfLiteString) {
    if (slot.role != Role::kInput) abi::SetDims(tensor, view.info->shape);
    return;
  }
  abi::SetDims(tensor, view.info->shape);
  tensor.bytes = view.info->bytes();
  const bool moved = IsMoved(index);
  // An output whose size a run has yet to find has no memory.
  slot.shown = view.bytes.size() == tensor.bytes ? view.bytes.data() : nullptr;
  if (moved) return;
  tensor.data.data = slot.shown;
  slot.room = tensor.bytes;
}

// After a run, for a tensor that the run did not write in place.
void Graph::Deliver(int index, const TensorView& view) {
  TfLiteTensor& tensor = tensors_[index];
  const Slot& slot = slots_[index];
  if (tensor.type == kTfLiteString) {
    runtime::StoreStrings(session_, view, tensor);
  } else if (IsMoved(index)) {
    if (view.bytes.size() > slot.room) {
      Fail(StatusCode::kInvalidArgument,
           "{} is now {}, which takes {} bytes, but the memory given for it has {}",
           tflite::DescribeTensor(*view.info), *view.info, view.bytes.size(), slot.room);
    }
    if (!view.bytes.empty()) std::memmove(tensor.data.data, view.bytes.data(), view.bytes.size());
  }
  Show(index, view);
}

void Graph::Allocate() {
  if (allocated_) return;
  for (TfLiteTensor& tensor : tensors_) {
    if (Of(tensor) == this && tensor.allocation_type != kTfLiteCustom) tensor.data = {};
  }
  Prepare();
}

void Graph::Prepare() {
  allocated_ = false;
  binding_.Release();
  // Whatever happens next, memory that was shown may be freed.
  for (size_t i = 0; i < slots_.size(); ++i) {
    const bool is_result = slots_[i].role != Role::kOther && slots_[i].role != Role::kInput;
    if (is_result && tensors_[i].data.data == slots_[i].shown) tensors_[i].data = {};
  }
  session_.Prepare();
  for (int i = 0; i < std::ssize(file_.inputs); ++i) Show(file_.inputs[i], instance_.input(i));
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    if (outputs_[i] >= 0) Show(outputs_[i], instance_.output(i));
  }
  for (const runtime::Port& port : session_.kept()) Show(port.info().index, port.view());
  for (const int index : variables_) {
    // One that no operator uses has no memory.
    if (const Result<TensorView> view = instance_.ReadTensor(index); view.ok()) Show(index, *view);
  }
  for (int i = 0; i < std::ssize(slots_); ++i) {
    if (Of(tensors_[i]) != this || !IsMoved(i) || tensors_[i].bytes <= slots_[i].room) continue;
    Fail(StatusCode::kInvalidArgument, "{} takes {} bytes, but the memory given for it has {}",
         tflite::DescribeTensor(file_.tensors[i]), tensors_[i].bytes, slots_[i].room);
  }
  allocated_ = true;
}

void Graph::Reallocate() {
  if (allocated_) Prepare();
}

void Graph::SetCustomAllocation(int index, const TfLiteCustomAllocation& allocation) {
  TfLiteTensor& tensor = Tensor(index);
  if (Of(tensor) != this) {
    Fail(StatusCode::kInvalidArgument,
         "{} is a constant, a string or unused, so it cannot be given memory",
         tflite::DescribeTensor(file_.tensors[index]));
  }
  // Memory that is large enough needs no new plan, so it can be swapped before every run.
  if (allocation.bytes < tensor.bytes) allocated_ = false;
  Slot& slot = slots_[index];
  if (slot.role == Role::kInner && !slot.kept) {
    KeepTensors({index});
    allocated_ = false;
  }
  tensor.allocation_type = kTfLiteCustom;
  tensor.data.data = allocation.data;
  slot.room = allocation.bytes;
}

void Graph::KeepTensors(std::vector<int> tensors) {
  tensors.insert(tensors.begin(), kept_.begin(), kept_.end());
  ThrowIfFailed(instance_.KeepTensors(tensors));
  kept_ = std::move(tensors);
  for (const int index : kept_) slots_[index].kept = true;
}

void Graph::Keep(int index) {
  if (!allocated_ || slots_[index].role != Role::kInner || slots_[index].kept) return;
  if (!session_.last_run().succeeded) {
    KeepTensors({index});
    return Reallocate();
  }
  // The last run is repeated to find the value, which memory that the caller may have freed rules
  // out.
  const Result<TensorView> view =
      binding_.Borrows() ? Status(StatusCode::kInvalidArgument,
                                  tflite::DescribeTensor(file_.tensors[index]) +
                                      " was not kept by the last run; it will be by the next")
                         : instance_.ReadTensor(index);
  KeepTensors({index});
  binding_.Release();
  Deliver(index, ValueOrThrow(view));
}

void Graph::KeepAll() {
  std::vector<int> inner = runtime::ComputedValues(file_);
  std::erase_if(inner, [&](int i) { return slots_[i].role != Role::kInner || slots_[i].kept; });
  KeepTensors(std::move(inner));
  Reallocate();
}

void Graph::ShowHandles() {
  shows_handles_ = true;
  const TfLiteTensor* hosted = ValueOrThrow(instance_.host().context())->tensors;
  for (const std::vector<int>* ports : {&file_.inputs, &file_.outputs}) {
    for (const int index : *ports) {
      tensors_[index].delegate = hosted[index].delegate;
      tensors_[index].buffer_handle = hosted[index].buffer_handle;
      tensors_[index].data_is_stale = hosted[index].data_is_stale;
    }
  }
}

// The caller says that a handle has newer data by writing the field.
void Graph::PassOnStaleness() {
  if (!shows_handles_) return;
  TfLiteTensor* hosted = ValueOrThrow(instance_.host().context())->tensors;
  for (const std::vector<int>* ports : {&file_.inputs, &file_.outputs}) {
    for (const int index : *ports) hosted[index].data_is_stale = tensors_[index].data_is_stale;
  }
}

void Graph::SetBufferHandle(int index, TfLiteBufferHandle handle, TfLiteDelegate* delegate) {
  PassOnStaleness();
  ThrowIfFailed(instance_.host().SetBufferHandle(index, handle, delegate));
  tensors_[index].buffer_handle = handle;
  tensors_[index].delegate = delegate;
  ShowHandles();
}

void Graph::EnsureReadable(int index) {
  PassOnStaleness();
  ThrowIfFailed(instance_.host().EnsureReadable(index));
  ShowHandles();
}

void Graph::Load() {
  if (!allocated_) {
    Fail(StatusCode::kInvalidArgument,
         "the tensors are not allocated; call AllocateTensors first, and again after a resize");
  }
  // Writing strings sets their shape too.
  for (const int position : text_inputs_) {
    const int index = file_.inputs[position];
    Resize(index, abi::ShapeOf(tensors_[index]), /*strict=*/false);
    if (!allocated_) Prepare();
  }
  PassOnStaleness();
  binding_.Load(tensors_.data());
  for (const int index : variables_) {
    const TfLiteTensor& tensor = tensors_[index];
    if (!IsMoved(index)) continue;
    const TensorView view = ValueOrThrow(instance_.ReadTensor(index));
    std::copy_n(static_cast<const std::byte*>(tensor.data.data), view.bytes.size(),
                view.bytes.data());
  }
}

void Graph::Store() {
  if (shows_handles_) ShowHandles();
  binding_.Store(tensors_.data());
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    if (outputs_[i] >= 0 && !binding_.Delivers(i)) Deliver(outputs_[i], instance_.output(i));
  }
  for (const runtime::Port& port : session_.kept()) Deliver(port.info().index, port.view());
  StoreVariables();
}

void Graph::Abandon() {
  if (shows_handles_) ShowHandles();
  if (!allocated_) return;
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    if (outputs_[i] >= 0 && !session_.outputs()[i].bound()) Show(outputs_[i], instance_.output(i));
  }
  for (const runtime::Port& port : session_.kept()) Show(port.info().index, port.view());
}

void Graph::StoreVariables() {
  for (const int index : variables_) {
    if (IsMoved(index)) Deliver(index, ValueOrThrow(instance_.ReadTensor(index)));
  }
}

void Graph::ResetState() {
  ThrowIfFailed(instance_.ResetState());
  if (allocated_) StoreVariables();
}

}  // namespace twite::c_api
