// One subgraph as hosted code sees it: a TfLiteContext, whose `impl_` points here.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/delegate/node.h"
#include "base/string_pool.h"

namespace twite::delegate {

class HostedGraph;

// What the subgraphs of one instance share.
struct Environment {
  std::shared_ptr<const tflite::Model> model;
  StringPool& strings;
  Reports reports;
  std::array<TfLiteExternalContext*, kTfLiteMaxExternalContexts> external = {};
  bool allow_handle_output = false;

  // The delegate whose Prepare is running, and the first of its calls to Replace that failed.
  const Delegate* applying = nullptr;
  Status refusal;

  // Those that opaque delegates have handed over. One may serve many nodes.
  std::map<TfLiteOperator*, std::unique_ptr<TfLiteOperator>> operators;
  std::vector<std::unique_ptr<HostedGraph>> graphs;
};

class HostedGraph {
 public:
  HostedGraph(Environment& environment, int index, std::span<const HostedKernel> kernels,
              int threads);
  HostedGraph(const HostedGraph&) = delete;
  HostedGraph& operator=(const HostedGraph&) = delete;
  ~HostedGraph();

  static HostedGraph& Of(const TfLiteContext* context) {
    return *static_cast<HostedGraph*>(context->impl_);
  }

  Environment& environment() const { return environment_; }
  int index() const { return index_; }
  const tflite::Subgraph& file() const { return file_; }
  TfLiteContext* context() { return &context_; }
  Tensors& tensors() { return tensors_; }
  const std::vector<int>& variables() const { return variables_; }

  // The file's nodes keep their indices, and delegates' nodes follow.
  std::deque<Node>& nodes() { return nodes_; }
  // The nodes that run, in order.
  const std::vector<int>& plan() const { return plan_; }
  // Whether hosted code runs this node of the file.
  bool Covers(int node) const { return covered_[node] || nodes_[node].hosted(); }
  // The delegate's node that computes the tensor and does not give it out, if any.
  const Node* Hider(int tensor) const;
  // Whether a node that is not this delegate's reads the tensor.
  bool IsReadOutside(const TfLiteDelegate* delegate, int tensor) const;

  // Calls `init` of each hosted kernel.
  void Start();
  // Frees the delegates' nodes, and puts the file's back.
  void Undo();

  // Makes a stale tensor's data current.
  void CopyFromHandle(TfLiteTensor& tensor);

  // The rest serves hosted code. These work only during a delegate's Prepare.
  TfLiteIntArray* ExecutionPlan();
  Node& NodeAt(int index);
  std::span<TfLiteDelegateParams> Preview(const TfLiteIntArray* nodes);
  void Replace(const TfLiteRegistration& kernel, const TfLiteIntArray* nodes,
               TfLiteDelegate* delegate);
  HostedGraph& Acquire(int subgraph);
  HostedGraph& Other(int subgraph);

  // Whether a delegate has said that it runs this subgraph as a part of its caller.
  bool skippable() const { return skippable_; }
  void set_skippable() { skippable_ = true; }

  // Memory that lasts as long as the subgraph, by number.
  int AddBlock(size_t bytes);
  void* Block(int number) const;

 private:
  void RequireApplying(const char* function) const;
  std::vector<bool> Claimed(const TfLiteIntArray* nodes);
  void AddDelegateNode(const TfLiteRegistration& kernel, TfLiteDelegate* delegate, Piece piece);

  Environment& environment_;
  int index_;
  const tflite::Subgraph& file_;
  TfLiteContext context_;
  Tensors tensors_;
  std::vector<int> variables_;
  std::vector<AlignedBytes> blocks_;
  std::deque<Node> nodes_;
  std::vector<int> plan_;
  std::vector<bool> covered_;  // By a delegate.
  bool skippable_ = false;

  abi::IntArray shown_plan_;
  std::deque<PieceParams> previewed_;
  std::vector<TfLiteDelegateParams> shown_preview_;
};

// Answers a call on a context. See Reports::Serve.
template <typename Body>
TfLiteStatus Serve(const TfLiteContext* context, const Body& body) {
  HostedGraph& graph = HostedGraph::Of(context);
  return graph.environment().reports.Serve([&] { body(graph); });
}

// A context with every function that Twite offers, and no tensors yet.
TfLiteContext MakeContext(HostedGraph* graph, int threads);

}  // namespace twite::delegate
