// A node as hosted code sees it, and the life of the hosted kernel that runs it, if one does.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "abi/arrays.h"
#include "backends/delegate/callbacks.h"
#include "backends/delegate/reports.h"
#include "backends/delegate/tensors.h"
#include "tflite/model.h"
#include "twite/delegate.h"

namespace twite::delegate {

// Nodes that a delegate may run as one, with the tensors that cross their border.
struct Piece {
  std::vector<int> nodes;
  std::vector<int> inputs;  // Both in ascending order, as plugins match them by position.
  std::vector<int> outputs;
};

// A piece as the C struct.
class PieceParams {
 public:
  PieceParams(TfLiteDelegate* delegate, const Piece& piece);

  TfLiteDelegateParams& classic() { return classic_; }
  // The struct that the delegate's kernel expects.
  void* ForKernel();

 private:
  abi::IntArray nodes_;
  abi::IntArray inputs_;
  abi::IntArray outputs_;
  TfLiteDelegateParams classic_;
  TfLiteOpaqueDelegateParams opaque_ = {};
};

// What a kernel's `prepare` is shown, by tensor index.
struct Shapes {
  using List = std::vector<std::pair<int, Shape>>;

  List inputs;   // Without constants.
  List derived;  // For a delegate: what its nodes write, as Twite works it out from the inputs.
};

// What a node needs of its subgraph.
struct Surroundings {
  TfLiteContext& context;
  Tensors& tensors;
  Reports& reports;
};

class Node {
 public:
  // A node of the file. Twite runs it, unless there is a `kernel`.
  Node(Surroundings around, const tflite::Operator& op, int index, const HostedKernel* kernel);
  // A delegate's node. `applied` is the delegate that the user gave, which may wrap `delegate`.
  Node(Surroundings around, const Delegate& applied, TfLiteDelegate* delegate,
       const TfLiteRegistration& kernel, Piece piece);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  const Surroundings& around() const { return around_; }
  // For a delegate's node, just its inputs and outputs.
  const tflite::Operator& op() const { return *op_; }
  TfLiteNode& abi() { return abi_; }
  const TfLiteNode& abi() const { return abi_; }
  TfLiteRegistration& registration() { return shown_; }
  TfLiteOperator* Operator();

  bool hosted() const { return hosted_; }
  bool delegated() const { return !replaced_.empty(); }
  // The nodes of the file that it stands for.
  std::span<const int> covered() const { return delegated() ? replaced_ : std::span(&index_, 1); }
  bool needs_static_shapes() const { return static_; }
  const std::string& delegate_name() const { return delegate_name_; }
  const std::string& kernel_name() const { return kernel_name_; }
  // For messages: "the delegate NAME" or "its kernel".
  const std::string& who() const { return who_; }

  // The shapes that the inputs now have in the context.
  Shapes::List InputShapes() const;
  // Undoes any rewiring by a delegate, as some do to read fp16 weights directly.
  void Restore();

  // The rest is for hosted nodes. All of it may throw.
  void Init();

  const Shapes& shapes() const { return shapes_; }
  void set_shapes(Shapes shapes) { shapes_ = std::move(shapes); }
  // Does nothing if the kernel is already prepared for these inputs.
  void Prepare(const Shapes& shapes);
  // The shape of each output once prepared, or nothing if it is known only after a run.
  const std::vector<std::optional<Shape>>& results() const { return results_; }

  void Invoke();
  TfLiteAsyncKernel* AsyncKernel();

 private:
  Surroundings around_;
  tflite::Operator border_;
  const tflite::Operator* op_;
  int index_ = -1;
  TfLiteNode abi_ = {};
  TfLiteRegistration kernel_ = {};
  TfLiteRegistration shown_ = {};  // To delegates.
  std::unique_ptr<TfLiteOperator> described_;
  abi::Malloced<void> builtin_data_;
  std::optional<PieceParams> params_;

  bool hosted_ = false;
  bool static_ = false;
  std::vector<int> replaced_;
  std::string delegate_name_;
  std::string kernel_name_;
  std::string who_ = "its kernel";

  bool prepared_ = false;
  Shapes shapes_;
  std::vector<std::optional<Shape>> results_;
};

bool NeedsStaticShapes(const Delegate& delegate);

// For messages: "the delegate NAME".
std::string Describe(const Delegate& delegate);

}  // namespace twite::delegate
