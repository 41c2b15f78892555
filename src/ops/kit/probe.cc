#include "ops/kit/probe.h"

#include <algorithm>
#include <exception>

#include "base/limits.h"
#include "base/margin.h"
#include "graph/control.h"
#include "graph/movement.h"
#include "ops/lowering.h"
#include "ops/support.h"
#include "tflite/flex_options.h"
#include "tflite/option_fields.h"

namespace twite::ops {
namespace {

constexpr size_t kMaxBlockBytes = INT32_MAX;

// The most tensors that a kernel could come to have.
size_t TensorLimit(const tflite::Model& model, const KernelRecord& record) {
  size_t limit = record.tensors.size();
  for (const tflite::Subgraph& subgraph : model.subgraphs) {
    limit += subgraph.inputs.size() + subgraph.outputs.size();
  }
  return limit;
}

// A base, so that it is made before the node that points into it.
struct ProbeMemory {
  portable::KitBounds bounds;
  std::vector<kit::Tensor> tensors;  // Never moves, as the kernel holds pointers into it.
};

// Each request widens the bounds, and is then served as it will be in an instance.
class Probe final : private ProbeMemory, public portable::KitNode {
 public:
  Probe(const ops::Context& node, KernelRecord& record)
      : ProbeMemory{record.Bounds(),
                    std::vector<kit::Tensor>(TensorLimit(node.lowering().model(), record))},
        KitNode(*record.registration.kernel, record.registration.external_context, bounds,
                tensors.data(), {}, {}),
        node_(node),
        record_(record) {}

  bool Run() {
    const kit::Status status = Start();
    const std::string reason = failure();
    Free();
    if (thrown_) std::rethrow_exception(thrown_);
    Require(std::ranges::all_of(blocks_, HasMargins),
            "in init or prepare, the kernel wrote outside a block that it allocated");
    Require(status == kit::Status::kOk || status == kit::Status::kDeclined, "{}", reason);
    return status == kit::Status::kOk;
  }

  double Option(const char* name, double fallback) override {
    Widen([&] {
      const tflite::FlexOptions options(record_.custom_options.span());
      record_.options.push_back(options.Has(name) ? Number(options, name) : fallback);
    });
    return KitNode::Option(name, fallback);
  }

  double BuiltinOption(int32_t field) override {
    Widen([&] {
      const std::any& options = node_.op().options;
      const std::optional<double> value = tflite::OptionField(options, field);
      Require(value || !options.has_value(), "its options have no number as field {}", field);
      record_.options.push_back(value.value_or(0));
    });
    return KitNode::BuiltinOption(field);
  }

  kit::Status SetOutputShape(int32_t position, int32_t rank, const int32_t* dims) override {
    if (!Preparing() || output(position) == nullptr) return kit::Status::kError;
    Widen([&] {
      Require(rank >= 0 && rank <= kit::kMaxRank, "the kernel gave an output {} dimensions", rank);
      const Shape shape(dims, dims + rank);
      CheckShape(shape);
      const size_t index = record_.input_count + position;
      record_.types[index].shape = shape;
      record_.tensors[index].rank = rank;
      std::ranges::copy(shape, record_.tensors[index].dims);
      tensors[index] = record_.tensors[index];
    });
    return thrown_ ? kit::Status::kError : kit::Status::kOk;
  }

  int32_t RequestScratch(size_t bytes) override {
    Widen([&] { record_.scratch_bytes.push_back(Checked(bytes)); });
    return KitNode::RequestScratch(bytes);
  }

  kit::Status RequestState(size_t bytes) override {
    Widen([&] {
      Require(record_.state_bytes == 0, "the kernel requested state twice");
      record_.state_bytes = Checked(bytes);
    });
    return KitNode::RequestState(bytes);
  }

  kit::Status RequestSubgraph(int32_t subgraph) override {
    if (std::ranges::count(record_.subgraphs, subgraph, &portable::KitSubgraph::index) == 0) {
      Widen([&] { AddSubgraph(subgraph); });
    }
    return KitNode::RequestSubgraph(subgraph);
  }

 private:
  static bool HasMargins(const AlignedBytes& block) {
    return IsUntouched(block.span().first(kMarginBytes)) &&
           IsUntouched(block.span().last(kMarginBytes));
  }

  static size_t Checked(size_t bytes) {
    Require(bytes <= kMaxBlockBytes, "the kernel asked for a block of over {} bytes",
            kMaxBlockBytes);
    return bytes;
  }

  // A float cannot hold every 32-bit integer.
  static double Number(const tflite::FlexOptions& options, const char* name) {
    const Result<int32_t> whole = Catch([&] { return options.Int(name); });
    return whole.ok() ? static_cast<double>(*whole) : options.Float(name);
  }

  // No exception may pass through the kernel, which may have been built without them.
  template <typename Change>
  void Widen(const Change& change) {
    try {
      if (!thrown_) change();
    } catch (const std::exception&) {
      thrown_ = std::current_exception();
    }
    bounds = record_.Bounds();
  }

  uint8_t* Take(portable::KitPool& pool, size_t bytes) override {
    Widen([&] {
      FillMargin(blocks_.emplace_back(Checked(bytes) + 2 * kMarginBytes).span());
      if (IsPersistent(pool)) {
        record_.persistent_blocks.push_back(bytes);
      } else {
        pool.used += portable::KitPool::Rounded(bytes);
        record_.temporary_bytes = std::max(record_.temporary_bytes, pool.used);
      }
    });
    return thrown_ ? nullptr : blocks_.back().as<uint8_t>() + kMarginBytes;
  }

  // The subgraph is lowered here only to learn its types.
  void AddSubgraph(int32_t subgraph) {
    Lowering& lowering = node_.lowering();
    Require(subgraph >= 0 && subgraph < std::ssize(lowering.model().subgraphs),
            "the kernel asked for subgraph {}, but the model has {}", subgraph,
            lowering.model().subgraphs.size());
    SubgraphPorts ports;
    bool is_static = false;
    lowering.Attempt([&] {
      RequireSupported(lowering.model(), subgraph, lowering.kernels());
      InlineForKernel(node_, subgraph, ports);
      is_static = true;
      return false;
    });
    if (!is_static) Unsupported("shapes in subgraph {}, which it calls, depend on data", subgraph);
    record_.subgraphs.push_back({subgraph, static_cast<int32_t>(record_.tensors.size()),
                                 static_cast<int32_t>(ports.inputs.size()),
                                 static_cast<int32_t>(ports.outputs.size())});
    for (const std::vector<Value>* values : {&ports.inputs, &ports.outputs}) {
      for (const Value& value : *values) {
        record_.AddTensor(value);
        tensors[record_.tensors.size() - 1] = record_.tensors.back();
      }
    }
  }

  const ops::Context& node_;
  KernelRecord& record_;
  std::vector<AlignedBytes> blocks_;
  std::exception_ptr thrown_;
};

}  // namespace

bool ProbeKernel(const Context& context, KernelRecord& record) {
  return Probe(context, record).Run();
}

void InlineForKernel(const Context& context, int subgraph, SubgraphPorts& ports) {
  graph::Builder& builder = context.builder();
  const tflite::Subgraph& callee = context.lowering().model().subgraphs[subgraph];
  for (size_t i = ports.inputs.size(); i < callee.inputs.size(); ++i) {
    ports.inputs.push_back(
        graph::AddCarrier(builder, UnpackedType(callee.tensors[callee.inputs[i]])));
  }
  const std::vector<Value> results = context.lowering().Inline(subgraph, ports.inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    const Value result = ToFileType(builder, results[i], callee.tensors[callee.outputs[i]]);
    if (i == ports.outputs.size()) ports.outputs.push_back(graph::AddCarrier(builder, result));
    graph::CopyInto(builder, result, ports.outputs[i]);
  }
}

}  // namespace twite::ops
