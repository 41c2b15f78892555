#include "backends/delegate/node.h"

#include <algorithm>

#include "abi/builtin_data.h"
#include "abi/tensors.h"
#include "base/limits.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tflite/calls.h"

namespace twite::delegate {
namespace {

// Delegates take a custom operator with no `invoke` as one that nothing implements.
TfLiteStatus InvokeInTwite(TfLiteContext* context, TfLiteNode* /*node*/) {
  context->ReportError(context, "Twite's own kernels cannot be called one at a time");
  return kTfLiteError;
}

void Replace(TfLiteIntArray*& array, std::span<const int> values) {
  abi::IntArray fresh = abi::MakeIntArray(values);
  TfLiteIntArrayFree(array);
  array = fresh.release();
}

}  // namespace

bool NeedsStaticShapes(const Delegate& delegate) {
  return (FlagsOf(*delegate.get()) & kTfLiteDelegateFlagsAllowDynamicTensors) == 0;
}

std::string Describe(const Delegate& delegate) {
  return delegate.name().empty() ? "the delegate" : "the delegate " + delegate.name();
}

PieceParams::PieceParams(TfLiteDelegate* delegate, const Piece& piece)
    : nodes_(abi::MakeIntArray(piece.nodes)),
      inputs_(abi::MakeIntArray(piece.inputs)),
      outputs_(abi::MakeIntArray(piece.outputs)),
      classic_{delegate, nodes_.get(), inputs_.get(), outputs_.get()} {}

void* PieceParams::ForKernel() {
  const TfLiteOpaqueDelegateBuilder* builder = OpaqueBuilder(*classic_.delegate);
  if (builder == nullptr) return &classic_;
  opaque_ = {classic_.delegate, builder->data, nodes_.get(), inputs_.get(), outputs_.get()};
  return &opaque_;
}

Node::Node(Surroundings around, const tflite::Operator& op, int index, const HostedKernel* kernel)
    : around_(around),
      op_(&op),
      index_(index),
      builtin_data_(abi::ExportBuiltinData(op)),
      hosted_(kernel != nullptr),
      kernel_name_(op.name()) {
  const bool custom = op.code == tflite::Builtin::CUSTOM;
  if (kernel != nullptr) kernel_ = *kernel->registration;
  shown_ = kernel_;
  shown_.builtin_code = static_cast<int32_t>(op.code);
  shown_.custom_name = custom ? op.custom_name.c_str() : nullptr;
  shown_.version = op.version;
  if (kernel == nullptr && !custom) shown_.invoke = InvokeInTwite;

  abi_.builtin_data = builtin_data_.get();
  if (!op.custom_options.empty()) {
    abi_.custom_initial_data = op.custom_options.data();
    abi_.custom_initial_data_size = CheckedExtent(std::ssize(op.custom_options.span()));
  }
  const auto is_resource = [&](int tensor) {
    return tensor >= 0 && around_.tensors[tensor].type == kTfLiteResource;
  };
  abi_.might_have_side_effect = std::ranges::any_of(op.inputs, is_resource) ||
                                std::ranges::any_of(op.outputs, is_resource) ||
                                !tflite::CalledSubgraphs(op).empty();
  Restore();
}

Node::Node(Surroundings around, const Delegate& applied, TfLiteDelegate* delegate,
           const TfLiteRegistration& kernel, Piece piece)
    : around_(around),
      op_(&border_),
      kernel_(kernel),
      params_(std::in_place, delegate, piece),
      hosted_(true),
      static_(NeedsStaticShapes(applied)),
      replaced_(std::move(piece.nodes)),
      delegate_name_(applied.name()) {
  border_.code = tflite::Builtin::DELEGATE;
  border_.inputs = std::move(piece.inputs);
  border_.outputs = std::move(piece.outputs);
  const TfLiteOperator* op = kernel.registration_external;
  const char* name = op != nullptr ? op->custom_name : kernel.custom_name;
  kernel_name_ = name != nullptr ? name : "";
  who_ = kernel_name_.empty() ? Describe(applied) : "the delegate " + kernel_name_;
  shown_ = kernel;
  shown_.builtin_code = kTfLiteBuiltinDelegate;
  shown_.custom_name = kernel_name_.c_str();
  shown_.async_kernel = nullptr;  // It may be garbage.
  abi_.builtin_data = params_->ForKernel();
  abi_.delegate = delegate;
  Restore();
}

Node::~Node() {
  around_.reports.Serve([&] {
    around_.reports.Call(who_, "free", [&] {
      FreeKernel(kernel_, &around_.context, abi_.user_data);
      return kTfLiteOk;
    });
  });
  for (const int tensor : abi::Values(abi_.temporaries)) around_.tensors.Release(tensor);
  for (TfLiteIntArray* array : {abi_.inputs, abi_.outputs, abi_.intermediates, abi_.temporaries}) {
    TfLiteIntArrayFree(array);
  }
}

void Node::Restore() {
  Replace(abi_.inputs, op_->inputs);
  Replace(abi_.outputs, op_->outputs);
  Replace(abi_.intermediates, op_->intermediates);
  if (abi_.temporaries == nullptr) Replace(abi_.temporaries, {});
}

TfLiteOperator* Node::Operator() {
  if (!delegated() && kernel_.registration_external) return kernel_.registration_external;
  if (!described_) {
    described_ =
        std::make_unique<TfLiteOperator>(TfLiteOperator{.custom_name = shown_.custom_name,
                                                        .version = shown_.version,
                                                        .builtin_code = shown_.builtin_code,
                                                        .node_index = index_});
  }
  return described_.get();
}

Shapes::List Node::InputShapes() const {
  Shapes::List shapes;
  for (const int index : op_->inputs) {
    if (index < 0 || around_.tensors[index].allocation_type == kTfLiteMmapRo) continue;
    shapes.emplace_back(index, abi::ShapeOf(around_.tensors[index]));
  }
  return shapes;
}

void Node::Init() {
  const bool custom = op_->code == tflite::Builtin::CUSTOM;
  around_.reports.Call(who_, "init", [&] {
    void* data =
        InitKernel(kernel_, &around_.context, custom ? abi_.custom_initial_data : abi_.builtin_data,
                   custom ? abi_.custom_initial_data_size : 0);
    if (data == TfLiteKernelInitFailed()) return kTfLiteError;
    abi_.user_data = data;
    return kTfLiteOk;
  });
}

void Node::Prepare(const Shapes& shapes) {
  if (prepared_ && shapes.inputs == shapes_.inputs) return;
  prepared_ = false;
  shapes_ = shapes;
  Tensors& tensors = around_.tensors;
  for (const Shapes::List* list : {&shapes_.inputs, &shapes_.derived}) {
    for (const auto& [index, shape] : *list) tensors.SetShape(index, shape);
  }
  around_.reports.Call(who_, "prepare",
                       [&] { return PrepareKernel(kernel_, &around_.context, &abi_); });
  for (const TfLiteIntArray* own : {abi_.temporaries, abi_.intermediates}) {
    for (const int index : abi::Values(own)) {
      if (index != kTfLiteOptionalTensor) tensors.Allocate(index);
    }
  }
  results_.assign(op_->outputs.size(), std::nullopt);
  for (size_t i = 0; i < results_.size(); ++i) {
    if (op_->outputs[i] < 0) continue;
    const TfLiteTensor& output = tensors[op_->outputs[i]];
    if (output.allocation_type != kTfLiteDynamic) results_[i] = abi::ShapeOf(output);
  }
  prepared_ = true;
}

void Node::Invoke() {
  around_.reports.Call(who_, "invoke",
                       [&] { return InvokeKernel(kernel_, &around_.context, &abi_); });
}

TfLiteAsyncKernel* Node::AsyncKernel() {
  TfLiteAsyncKernel* found = nullptr;
  around_.reports.Call(who_, "async_kernel", [&] {
    found = AsyncKernelOf(kernel_, &around_.context, &abi_);
    return kTfLiteOk;
  });
  return found;
}

}  // namespace twite::delegate
