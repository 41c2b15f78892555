#include "backends/delegate/hosted_graph.h"

#include <algorithm>
#include <numeric>

#include "abi/tensors.h"
#include "backends/delegate/split.h"

namespace twite::delegate {
namespace {

const HostedKernel* FindKernel(std::span<const HostedKernel> kernels, const tflite::Operator& op) {
  for (size_t i = kernels.size(); i-- > 0;) {
    const HostedKernel& kernel = kernels[i];
    if (kernel.builtin_code == static_cast<int32_t>(op.code) &&
        (op.code != tflite::Builtin::CUSTOM || kernel.custom_name == op.custom_name) &&
        kernel.min_version <= op.version && op.version <= kernel.max_version) {
      return &kernel;
    }
  }
  return nullptr;
}

}  // namespace

HostedGraph::HostedGraph(Environment& environment, int index, std::span<const HostedKernel> kernels,
                         int threads)
    : environment_(environment),
      index_(index),
      file_(environment.model->subgraphs[index]),
      context_(MakeContext(this, threads)),
      tensors_(context_, file_) {
  for (const tflite::Tensor& tensor : file_.tensors) {
    if (tensor.is_variable) variables_.push_back(tensor.index);
  }
  for (const tflite::Operator& op : file_.operators) {
    nodes_.emplace_back(Surroundings{context_, tensors_, environment.reports}, op,
                        static_cast<int>(nodes_.size()), FindKernel(kernels, op));
  }
  Undo();
}

HostedGraph::~HostedGraph() {
  while (!nodes_.empty()) nodes_.pop_back();
  for (TfLiteTensor& tensor : tensors_.all()) FreeHandle(&context_, tensor);
}

void HostedGraph::Start() {
  for (int node = 0; node < std::ssize(file_.operators); ++node) {
    try {
      if (nodes_[node].hosted()) nodes_[node].Init();
    } catch (const Error& error) {
      throw error.At(tflite::DescribeNode(*environment_.model, index_, node));
    }
  }
}

void HostedGraph::Undo() {
  const size_t count = file_.operators.size();
  if (nodes_.size() > count) {
    while (nodes_.size() > count) nodes_.pop_back();
    for (Node& node : nodes_) node.Restore();
  }
  plan_.resize(count);
  std::iota(plan_.begin(), plan_.end(), 0);
  covered_.assign(count, false);
  skippable_ = false;
  for (TfLiteTensor& tensor : tensors_.all()) {
    if (tensor.buffer_handle == kTfLiteNullBufferHandle) tensor.delegate = nullptr;
  }
  // A delegate may have made its outputs dynamic.
  for (int node = 0; node < std::ssize(file_.operators); ++node) {
    for (const int index : file_.operators[node].outputs) {
      if (index < 0) continue;
      TfLiteTensor& tensor = tensors_[index];
      tensor.data_is_stale = false;
      if (nodes_[node].hosted() || tensor.allocation_type != kTfLiteDynamic ||
          tensor.type == kTfLiteString || tensor.type == kTfLiteResource ||
          tensor.type == kTfLiteVariant) {
        continue;
      }
      TfLiteTensorDataFree(&tensor);
      tensor.allocation_type = kTfLiteArenaRw;
      tensors_.Resize(tensor, abi::MakeIntArray(abi::Values(tensor.dims)));
    }
  }
}

const Node* HostedGraph::Hider(int tensor) const {
  const auto writes = [&](const tflite::Operator& op) {
    return std::ranges::count(op.outputs, tensor) > 0;
  };
  for (size_t i = file_.operators.size(); i < nodes_.size(); ++i) {
    if (writes(nodes_[i].op())) continue;
    for (const int inner : nodes_[i].covered()) {
      if (writes(file_.operators[inner])) return &nodes_[i];
    }
  }
  return nullptr;
}

bool HostedGraph::IsReadOutside(const TfLiteDelegate* delegate, int tensor) const {
  return std::ranges::any_of(plan_, [&](int index) {
    const Node& reader = nodes_[index];
    return reader.abi().delegate != delegate && std::ranges::count(reader.op().inputs, tensor) > 0;
  });
}

void HostedGraph::CopyFromHandle(TfLiteTensor& tensor) {
  if (!tensor.data_is_stale) return;
  if (tensor.delegate == nullptr || tensor.buffer_handle == kTfLiteNullBufferHandle) {
    Fail(StatusCode::kRunFailed, "tensor {} is marked as stale, but has no buffer handle",
         &tensor - context_.tensors);
  }
  environment_.reports.Call("the delegate", "CopyFromBufferHandle",
                            [&] { return delegate::CopyFromHandle(&context_, tensor); });
  tensor.data_is_stale = false;
}

void HostedGraph::RequireApplying(const char* function) const {
  if (environment_.applying == nullptr) {
    Fail(StatusCode::kInvalidArgument, "{} works only during a delegate's Prepare", function);
  }
}

TfLiteIntArray* HostedGraph::ExecutionPlan() {
  RequireApplying("GetExecutionPlan");
  // Plugins hold on to the array while they ask again.
  if (!shown_plan_ || !std::ranges::equal(abi::Values(shown_plan_.get()), plan_)) {
    shown_plan_ = abi::MakeIntArray(plan_);
  }
  return shown_plan_.get();
}

Node& HostedGraph::NodeAt(int index) {
  RequireApplying("GetNodeAndRegistration");
  if (index < 0 || index >= std::ssize(nodes_)) {
    Fail(StatusCode::kInvalidArgument, "there is no node {}; the subgraph has {}", index,
         nodes_.size());
  }
  return nodes_[index];
}

std::vector<bool> HostedGraph::Claimed(const TfLiteIntArray* nodes) {
  std::vector<bool> claimed(nodes_.size());
  for (const int index : abi::Values(nodes)) {
    if (NodeAt(index).delegated() || covered_[index]) {
      Fail(StatusCode::kInvalidArgument, "node {} already belongs to a delegate", index);
    }
    claimed[index] = true;
  }
  return claimed;
}

std::span<TfLiteDelegateParams> HostedGraph::Preview(const TfLiteIntArray* nodes) {
  RequireApplying("PreviewDelegatePartitioning");
  const std::vector<bool> claimed = Claimed(nodes);
  shown_preview_.clear();
  previewed_.clear();
  for (const Piece& piece : Split(file_, nodes_, plan_, claimed)) {
    if (!claimed[piece.nodes[0]]) continue;
    shown_preview_.push_back(previewed_.emplace_back(nullptr, piece).classic());
  }
  return shown_preview_;
}

void HostedGraph::Replace(const TfLiteRegistration& kernel, const TfLiteIntArray* nodes,
                          TfLiteDelegate* delegate) {
  if (TfLiteOperator* op = kernel.registration_external) environment_.operators.try_emplace(op, op);
  RequireApplying("ReplaceNodeSubsetsWithDelegateKernels");
  try {
    if (delegate == nullptr || (OpaqueBuilder(*delegate) && !kernel.registration_external)) {
      Fail(StatusCode::kInvalidArgument, "nodes were replaced with no delegate, or no operator");
    }
    const std::vector<bool> claimed = Claimed(nodes);
    std::vector<int> plan;
    for (Piece& piece : Split(file_, nodes_, plan_, claimed)) {
      if (claimed[piece.nodes[0]]) {
        plan.push_back(static_cast<int>(nodes_.size()));
        AddDelegateNode(kernel, delegate, std::move(piece));
      } else {
        plan.insert(plan.end(), piece.nodes.begin(), piece.nodes.end());
      }
    }
    plan_ = std::move(plan);
  } catch (const std::exception&) {
    // Some plugins ignore the status.
    if (environment_.refusal.ok()) environment_.refusal = CurrentFailure();
    throw;
  }
}

void HostedGraph::AddDelegateNode(const TfLiteRegistration& kernel, TfLiteDelegate* delegate,
                                  Piece piece) {
  for (const int index : piece.outputs) {
    if (tensors_[index].delegate != nullptr && tensors_[index].delegate != delegate) {
      Fail(StatusCode::kInvalidArgument, "tensor {} belongs to another delegate", index);
    }
    tensors_[index].delegate = delegate;
  }
  Node& node = nodes_.emplace_back(Surroundings{context_, tensors_, environment_.reports},
                                   *environment_.applying, delegate, kernel, std::move(piece));
  Shapes shapes = {node.InputShapes()};
  for (const int inner : node.covered()) {
    covered_[inner] = true;
    node.abi().might_have_side_effect |= nodes_[inner].abi().might_have_side_effect;
    for (const int index : file_.operators[inner].outputs) {
      if (index >= 0) shapes.derived.emplace_back(index, abi::ShapeOf(tensors_[index]));
    }
  }
  node.set_shapes(std::move(shapes));
  node.Init();
}

HostedGraph& HostedGraph::Other(int subgraph) {
  RequireApplying("a call about another subgraph");
  if (subgraph < 0 || subgraph >= std::ssize(environment_.graphs)) {
    Fail(StatusCode::kInvalidArgument, "there is no subgraph {}; the model has {}", subgraph,
         environment_.graphs.size());
  }
  return *environment_.graphs[subgraph];
}

// A delegate that runs a called subgraph itself passes values through its inputs and outputs.
HostedGraph& HostedGraph::Acquire(int subgraph) {
  HostedGraph& other = Other(subgraph);
  if (subgraph == 0 || &other == this) return other;
  for (const std::vector<int>* ports : {&other.file_.inputs, &other.file_.outputs}) {
    for (const int index : *ports) other.tensors_.Allocate(index);
  }
  return other;
}

int HostedGraph::AddBlock(size_t bytes) {
  blocks_.emplace_back(bytes);
  return static_cast<int>(blocks_.size() - 1);
}

void* HostedGraph::Block(int number) const {
  return number >= 0 && number < std::ssize(blocks_) ? blocks_[number].data() : nullptr;
}

}  // namespace twite::delegate
