#include "backends/delegate/hosted_op.h"

#include <algorithm>
#include <cstring>

#include "abi/tensors.h"
#include "base/limits.h"
#include "graph/resident.h"
#include "ops/lowering.h"
#include "tflite/strings.h"

namespace twite::delegate {
namespace {

using graph::Value;

// The rank, then the extents, then zeros.
using ShapeRecord = std::array<int32_t, 1 + kMaxRank>;

ShapeRecord Record(const Shape& shape) {
  CheckShape(shape, StatusCode::kRunFailed);
  ShapeRecord record = {static_cast<int32_t>(shape.size())};
  std::ranges::copy(shape, record.begin() + 1);
  return record;
}

// How one operand of a step stands for a tensor of the context.
struct Binding {
  enum class Kind {
    kInput,
    kGuardedInput,     // Passed as a copy, since the kernel writes to it.
    kFlippedVariable,  // Twite holds quantised uint8 as int8.
    kOutput,
    kShapeOfOutput,  // A ShapeRecord.
  };
  // When an output that a delegate leaves behind its buffer handle must be copied out.
  enum class Need { kNever, kUnlessAllowed, kAlways };

  Kind kind;
  int tensor;
  TensorType type;
  Need need = Need::kNever;
};

void Flip(void* data, size_t bytes) {
  for (uint8_t& code : std::span(static_cast<uint8_t*>(data), bytes)) code ^= 0x80;
}

void StoreStrings(TfLiteTensor& tensor, std::span<const int32_t> handles, const StringPool& pool) {
  std::vector<std::string_view> texts;
  for (const int32_t handle : handles) texts.push_back(pool.Text(handle).value_or(""));
  abi::SetData(tensor, tflite::EncodeStrings(texts).span());
}

// Copies an output that the kernel holds in memory of its own.
void Fetch(const TfLiteTensor& tensor, const Binding& binding, StringPool& pool, void* to) {
  const TensorType& type = binding.type;
  if (!std::ranges::equal(abi::Values(tensor.dims), type.shape)) {
    Fail(StatusCode::kRunFailed, "the kernel made tensor {} {} while running, but it is {}",
         binding.tensor, abi::ShapeOf(tensor), type);
  }
  if (type.count() == 0) return;
  const std::span bytes(static_cast<const std::byte*>(tensor.data.data),
                        tensor.data.data != nullptr ? tensor.bytes : 0);
  if (type.element != DataType::kString && bytes.size() >= type.bytes()) {
    std::memcpy(to, bytes.data(), type.bytes());
    return;
  }
  if (type.element == DataType::kString && !bytes.empty()) {
    const auto texts = tflite::DecodeStrings(bytes, StatusCode::kRunFailed);
    if (std::ssize(texts) == type.count()) {
      std::ranges::transform(texts, static_cast<int32_t*>(to),
                             [&](std::string_view text) { return pool.Add(text); });
      return;
    }
  }
  Fail(StatusCode::kRunFailed, "the kernel did not fill tensor {}, which is {}", binding.tensor,
       type);
}

// The kernel's state is in the host, so this holds only the last failure.
struct Failure final : graph::Resident {
  std::string reason;

  bool remembers() const override { return true; }  // There is no telling.
  void Reset() override {}
  std::span<std::byte> memory() override { return {}; }
  bool intact() const override { return true; }
  const char* failure() const override { return reason.c_str(); }
};

// Unlike other operators it belongs to one instance, and so may change.
class HostedStep : public graph::ResidentOp {
 public:
  HostedStep(HostedGraph& graph, std::string name, size_t operands)
      : graph_(graph), name_(std::move(name)), operands_(operands) {}

  portable::Fault Run(void* const* operands, graph::RunContext& /*context*/) const final {
    const Status status = Catch([&] { Work(operands); });
    if (status.ok()) return {};
    if (status.code() == StatusCode::kCancelled) return {portable::Fault::kCancelled};
    static_cast<Failure*>(static_cast<graph::Resident*>(operands[operands_]))->reason =
        status.message();
    return {portable::Fault::kKernelFailed};
  }

  std::string name() const final { return name_; }
  bool tuned() const final { return true; }
  const std::string& identity() const final { return name_; }
  std::shared_ptr<graph::Resident> MakeResident() const final {
    return std::make_shared<Failure>();
  }

 protected:
  virtual void Work(void* const* operands) const = 0;

  HostedGraph& graph_;

 private:
  std::string name_;
  size_t operands_;
};

class InvokeStep final : public HostedStep {
 public:
  InvokeStep(HostedGraph& graph, Node& node, std::vector<Binding> bindings)
      : HostedStep(graph,
                   Format("{} {}", node.delegated() ? "delegate" : "hosted", node.kernel_name()),
                   bindings.size()),
        node_(node),
        shapes_(node.shapes()),
        results_(node.results()),
        bindings_(std::move(bindings)),
        earlier_(bindings_.size()) {
    for (const Binding& binding : bindings_) {
      const bool guarded = binding.kind == Binding::Kind::kGuardedInput;
      copies_.push_back(guarded ? AlignedBytes(binding.type.bytes()) : AlignedBytes());
    }
  }

 private:
  void Work(void* const* operands) const override {
    node_.Prepare(shapes_);  // Another plan may have run since, with other shapes.
    if (node_.results() != results_) {
      Fail(StatusCode::kRunFailed, "{} now gives other shapes for the same inputs", node_.who());
    }
    size_t lent = 0;
    const Status status = Catch([&] {
      for (; lent < bindings_.size(); ++lent) Lend(lent, operands[lent]);
      node_.Invoke();
      for (size_t i = 0; i < bindings_.size(); ++i) Collect(bindings_[i], operands[i]);
    });
    for (size_t i = 0; i < lent; ++i) TakeBack(i, operands[i]);
    ThrowIfFailed(status);
  }

  void Lend(size_t position, void* memory) const {
    const Binding& binding = bindings_[position];
    if (binding.kind == Binding::Kind::kShapeOfOutput) return;
    graph_.tensors().SetShape(binding.tensor, binding.type.shape);
    TfLiteTensor& tensor = graph_.tensors()[binding.tensor];
    const size_t bytes = binding.type.bytes();
    earlier_[position] = IsPlaced(tensor) ? tensor.data.data : nullptr;
    if (binding.kind == Binding::Kind::kGuardedInput) {
      std::copy_n(static_cast<const std::byte*>(memory), bytes, copies_[position].data());
      memory = copies_[position].data();
    }
    if (binding.kind == Binding::Kind::kFlippedVariable) Flip(memory, bytes);
    if (IsPlaced(tensor)) {
      tensor.data.data = memory;
    } else if (binding.kind == Binding::Kind::kOutput) {
      return;
    } else if (binding.type.element == DataType::kString) {
      StoreStrings(tensor, {static_cast<const int32_t*>(memory), bytes / sizeof(int32_t)},
                   graph_.environment().strings);
    } else {
      abi::SetData(tensor, {static_cast<const std::byte*>(memory), bytes});
    }
  }

  void Collect(const Binding& binding, void* memory) const {
    TfLiteTensor& tensor = graph_.tensors()[binding.tensor];
    const bool allowed = graph_.environment().allow_handle_output;
    if (binding.need == Binding::Need::kAlways ||
        (binding.need == Binding::Need::kUnlessAllowed && !allowed)) {
      graph_.CopyFromHandle(tensor);
    }
    if (binding.kind == Binding::Kind::kShapeOfOutput) {
      *static_cast<ShapeRecord*>(memory) = Record(abi::ShapeOf(tensor));
    } else if (binding.kind == Binding::Kind::kOutput && tensor.data.data != memory) {
      Fetch(tensor, binding, graph_.environment().strings, memory);
    }
  }

  void TakeBack(size_t position, void* memory) const {
    const Binding& binding = bindings_[position];
    TfLiteTensor& tensor = graph_.tensors()[binding.tensor];
    if (binding.kind == Binding::Kind::kFlippedVariable) Flip(memory, binding.type.bytes());
    if (IsPlaced(tensor)) tensor.data.data = earlier_[position];
  }

  Node& node_;
  Shapes shapes_;
  std::vector<std::optional<Shape>> results_;
  std::vector<Binding> bindings_;
  std::vector<AlignedBytes> copies_;
  mutable std::vector<void*> earlier_;  // The data of each tensor before it was lent an operand.
};

// Its operands are the output's shape, which only orders it, and the output.
class FetchStep final : public HostedStep {
 public:
  FetchStep(HostedGraph& graph, Binding binding)
      : HostedStep(graph, "hosted dynamic output", 2), binding_(std::move(binding)) {}

 private:
  void Work(void* const* operands) const override {
    Fetch(graph_.tensors()[binding_.tensor], binding_, graph_.environment().strings, operands[1]);
  }

  Binding binding_;
};

void RequirePassable(const tflite::Tensor& tensor) {
  if (tensor.element == DataType::kResource || tensor.element == DataType::kVariant ||
      BitsPerElement(tensor.element) < 8) {
    Unsupported("{} is {}, which cannot be passed to or from hosted code unless it is a constant",
                tflite::DescribeTensor(tensor), tensor.element);
  }
}

// The Edge TPU's driver flips the sign bits of a signed input in place, and leaves them so.
bool WritesToInput(const HostedGraph& graph, const Node& node, const tflite::Tensor& tensor) {
  return (tensor.element == DataType::kInt8 || tensor.element == DataType::kInt16) &&
         std::ranges::any_of(node.covered(), [&](int inner) {
           return graph.file().operators[inner].name() == "edgetpu-custom-op";
         });
}

Binding::Need NeedOf(const ops::Context& context, HostedGraph& graph, const Node& node,
                     int tensor) {
  const auto lists = [&](const std::vector<int>& tensors) {
    return std::ranges::count(tensors, tensor) > 0;
  };
  const ops::LoweringRequest& request = context.lowering().request();
  if (!node.delegated() || request.subgraph != graph.index() || lists(request.kept)) {
    return Binding::Need::kAlways;
  }
  if (graph.IsReadOutside(node.abi().delegate, tensor)) return Binding::Need::kAlways;
  return lists(graph.file().outputs) ? Binding::Need::kUnlessAllowed : Binding::Need::kNever;
}

class StepBuilder {
 public:
  StepBuilder(const ops::Context& context, HostedGraph& graph, Node& node)
      : context_(context), builder_(context.builder()), graph_(graph), node_(node) {}

  void AddInput(int position) {
    const tflite::Tensor& tensor = context_.file_input(position);
    if (Has(tensor.index)) return;
    RequirePassable(tensor);
    const Value value = tensor.is_variable ? context_.Input(position) : context_.RawInput(position);
    Binding::Kind kind = Binding::Kind::kInput;
    if (tensor.is_variable && value.element != tensor.element) {
      kind = Binding::Kind::kFlippedVariable;
    } else if (!tensor.is_variable && WritesToInput(graph_, node_, tensor)) {
      kind = Binding::Kind::kGuardedInput;
    }
    bindings_.push_back({kind, tensor.index, value});
    operands_.push_back({value, tensor.is_variable});
  }

  void AddOutput(int position) {
    const tflite::Tensor& tensor = context_.file_output(position);
    if (tensor.is_variable && Has(tensor.index)) return;  // It is updated in place.
    Require(tensor.data.empty() && !Has(tensor.index),
            "it writes {}, which is a constant or another of its operands",
            tflite::DescribeTensor(tensor));
    RequirePassable(tensor);
    const TfLiteTensor& shown = graph_.tensors()[tensor.index];
    if (shown.type != abi::ToAbi(tensor.element)) {
      Unsupported("{} changed the type of {} from {} to {}", node_.who(),
                  tflite::DescribeTensor(tensor), tensor.element, TfLiteTypeGetName(shown.type));
    }
    TensorType type = tensor;
    type.shape = node_.results()[position].value_or(abi::ShapeOf(shown));
    // Where there can be no guards, a dynamic output must keep the shape that it has now.
    const bool dynamic = !node_.results()[position] && context_.lowering().request().guards;
    outputs_.emplace_back(position, bindings_.size());
    operands_.push_back(graph::Writing(
        builder_.Temporary(dynamic ? TensorType{DataType::kInt32, {1 + kMaxRank}} : type)));
    bindings_.push_back(
        {dynamic ? Binding::Kind::kShapeOfOutput : Binding::Kind::kOutput, tensor.index, type,
         dynamic ? Binding::Need::kAlways : NeedOf(context_, graph_, node_, tensor.index)});
  }

  void Finish() {
    builder_.Add(std::make_shared<InvokeStep>(graph_, node_, bindings_), operands_);
    for (const auto& [position, operand] : outputs_) {
      const Binding& binding = bindings_[operand];
      const Value& written = operands_[operand];
      const bool dynamic = binding.kind == Binding::Kind::kShapeOfOutput;
      context_.SetOutput(position, dynamic ? AddFetch(binding, written) : written);
    }
  }

 private:
  bool Has(int tensor) const { return std::ranges::count(bindings_, tensor, &Binding::tensor) > 0; }

  Value AddFetch(Binding binding, const Value& record) {
    const ShapeRecord guess = Record(binding.type.shape);
    const Value known = context_.lowering().Specialize(
        record, {reinterpret_cast<const char*>(guess.data()), sizeof(guess)});
    const std::span<const int32_t> found = builder_.Contents<int32_t>(known);
    binding.type.shape.assign(found.begin() + 1, found.begin() + 1 + found[0]);
    Value output = builder_.Temporary(binding.type);
    builder_.Add(std::make_shared<FetchStep>(graph_, std::move(binding)),
                 {graph::Reading(record), graph::Writing(output)});
    return output;
  }

  const ops::Context& context_;
  graph::Builder& builder_;
  HostedGraph& graph_;
  Node& node_;
  std::vector<Binding> bindings_;
  std::vector<graph::Operand> operands_;         // One for each binding.
  std::vector<std::pair<int, size_t>> outputs_;  // The position in the node, and the operand.
};

// The kernel reads a constant straight from the file.
bool IsPassed(const ops::Context& context, const Node& node, int position) {
  return context.has_input(position) &&
         node.around().tensors[node.op().inputs[position]].allocation_type != kTfLiteMmapRo;
}

}  // namespace

Shapes::List LoweredShapes(const ops::Context& context, const Node& node) {
  Shapes::List shapes;
  for (int i = 0; i < context.input_count(); ++i) {
    if (IsPassed(context, node, i))
      shapes.emplace_back(node.op().inputs[i], context.Input(i).shape);
  }
  return shapes;
}

void LowerHosted(const ops::Context& context, HostedGraph& graph, Node& node,
                 const Shapes& shapes) {
  node.Prepare(shapes);
  StepBuilder step(context, graph, node);
  for (int i = 0; i < context.input_count(); ++i) {
    if (IsPassed(context, node, i)) step.AddInput(i);
  }
  for (int i = 0; i < context.output_count(); ++i) {
    if (node.op().outputs[i] >= 0) step.AddOutput(i);
  }
  step.Finish();
}

}  // namespace twite::delegate
