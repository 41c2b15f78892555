#include "ops/lowering.h"

#include <algorithm>

#include "graph/control.h"
#include "graph/derived.h"
#include "graph/table.h"
#include "ops/claims.h"
#include "ops/kit/lower_kernel.h"
#include "ops/registry.h"
#include "ops/support.h"
#include "ops/text/constants.h"
#include "ops/working_copy.h"
#include "tflite/constants.h"

namespace twite::ops {
namespace {

// Thrown within an attempt by what cannot be done there.
struct Abandoned {};

// Lets a model that is just within a small limit try the forms of its loops.
constexpr int64_t kSpareWork = 1024;

// Folding may cost this many times the size of the weights for nothing. Sparse or 2-bit weights
// grow 16 times on their way to float32, and may then be transposed and scaled.
constexpr uint64_t kFreeFoldingPerByte = 64;

// Bytes that several tensors share count once.
uint64_t WeightBytes(const tflite::Model& model) {
  std::vector<std::pair<uintptr_t, size_t>> ranges;
  for (const tflite::Subgraph& subgraph : model.subgraphs) {
    for (const tflite::Tensor& tensor : subgraph.tensors) {
      if (tensor.data.empty()) continue;
      ranges.emplace_back(reinterpret_cast<uintptr_t>(tensor.data.data()), tensor.data.size());
    }
  }
  std::ranges::sort(ranges);
  uint64_t total = 0;
  uintptr_t covered = 0;
  for (const auto& [start, size] : ranges) {
    const uintptr_t end = std::max(covered, start + size);
    total += end - std::max(covered, start);
    covered = end;
  }
  return total;
}

bool IsByte(DataType type) { return type == kInt8 || type == kUInt8; }

// DenseData, when it is first read.
graph::LazyBytes Contents(const tflite::Tensor& tensor) {
  graph::LazyBytes stored = graph::Stored(tensor.data);
  if (tflite::IsStoredDense(tensor)) return stored;
  graph::Recipe recipe("dense", stored, tensor.element);
  if (tensor.sparsity) {
    recipe.Add(tensor.sparsity->traversal_order, tensor.sparsity->block_map);
    for (const int32_t extent : tensor.shape) recipe.Add(extent);
    for (const auto& [compressed, size, segments, indices] : tensor.sparsity->dimensions) {
      recipe.Add(compressed, size, segments, indices);
    }
  }
  const size_t size = UnpackedType(tensor).bytes();
  const auto fill = [stored, size, &tensor](std::byte* out) {
    stored.data();  // Has it checked.
    if (!tensor.sparsity && BitsPerElement(tensor.element) < 8) {
      return tflite::UnpackCodes(tensor.data.span(), tensor.element, {out, size});
    }
    std::memcpy(out, tflite::DenseData(tensor).data(), size);
  };
  if (tensor.element != kBool) return graph::Defer(recipe, size, fill);
  // No package may supply bools, which must be 0 or 1.
  stored.data();
  return tflite::DenseData(tensor);
}

}  // namespace

TensorType UnpackedType(const tflite::Tensor& tensor) {
  return {tflite::UnpackedType(tensor.element), tensor.shape, tensor.quantization};
}

TensorType CoreType(const tflite::Tensor& tensor) {
  TensorType type = UnpackedType(tensor);
  if (type.element == kUInt8 && type.quantized()) return graph::WithOtherSignedness(type);
  return type;
}

Value Conform(graph::Builder& builder, Value value, const tflite::Tensor& tensor) {
  TensorType declared = CoreType(tensor);
  if (value.element != declared.element) {
    // A uint8 tensor is held as int8 or as itself, by whether it is quantised.
    Require(tensor.element == kUInt8 && IsByte(value.element), "{} is declared as {}, but gets {}",
            tflite::DescribeTensor(tensor), tensor.element, value.element);
    value = graph::FlipSignedness(builder, value);
  }
  value.quantization = std::move(declared.quantization);
  return value;
}

Value ToFileType(graph::Builder& builder, const Value& value, const tflite::Tensor& tensor) {
  const bool flipped = tensor.element == kUInt8 && value.element == kInt8;
  return flipped ? graph::FlipSignedness(builder, value) : value;
}

std::string VariableName(const tflite::Model& model, int subgraph, const tflite::Tensor& tensor) {
  bool unique = !tensor.name.empty();
  for (const tflite::Subgraph& other : model.subgraphs) {
    unique = unique && std::ranges::none_of(other.tensors, [&](const tflite::Tensor& twin) {
               return twin.is_variable && &twin != &tensor && twin.name == tensor.name;
             });
  }
  return unique ? tensor.name : Format("{}@{}:{}", tensor.name, subgraph, tensor.index);
}

SharedBytes InitialState(const tflite::Tensor& tensor, const Shape& shape) {
  const TensorType type = CoreType(tensor);
  const int32_t code = tensor.element == kUInt8 ? -128 : type.zero_point();
  if (type.element != kInt8 || code == 0) return {};
  AlignedBytes bytes(ElementCount(shape));
  std::ranges::fill(bytes.span(), static_cast<std::byte>(code));
  return std::move(bytes).Freeze();
}

Lowering::Lowering(const tflite::Model& model, const LoweringRequest& request,
                   std::span<const KernelRegistration> kernels, bool guessing)
    : model_(model), request_(request), kernels_(kernels), guessing_(guessing) {
  builder_.set_folding_budget(std::min(model.limits.folding_bytes, UINT64_MAX / 2) +
                              kFreeFoldingPerByte * WeightBytes(model));
}

Value Lowering::Materialize(int subgraph, const tflite::Tensor& tensor) {
  if (tensor.is_variable) {
    return builder_.State(VariableName(model_, subgraph, tensor), CoreType(tensor),
                          InitialState(tensor, tensor.shape));
  }
  if (tensor.count() == 0) return builder_.Temporary(CoreType(tensor));
  if (tensor.data.empty()) {
    Invalid("{} is read, but has no data and no operator has written it",
            tflite::DescribeTensor(tensor));
  }
  if (tensor.element == kString) {
    if (!strings_) strings_.emplace(ConstantStrings(model_));
    return builder_.Constant(tensor, StringHandles(tensor, *strings_));
  }
  return Conform(builder_, builder_.Constant(UnpackedType(tensor), Contents(tensor)), tensor);
}

const Value& Lowering::Resolve(int subgraph, int tensor, std::vector<Value>& values) {
  Value& value = values[tensor];
  if (const Value extent = ExtentOf(value); extent.present()) {
    Shape shape = value.shape;
    shape[0] = std::clamp(builder_.Contents<int32_t>(Specialize(extent))[0], 0, shape[0]);
    value = value.View(shape);
    extents_.erase(&value);
  }
  if (value.present()) return value;
  Value& stored = stored_[{subgraph, tensor}];
  if (!stored.present()) stored = Materialize(subgraph, model_.subgraphs[subgraph].tensors[tensor]);
  return stored;
}

void Lowering::Bound(Value& slot, const Value& extent) { extents_[&slot] = extent; }

Value Lowering::ExtentOf(const Value& slot) const {
  const auto found = extents_.find(&slot);
  return found == extents_.end() ? Value() : found->second;
}

Value Lowering::Specialize(const Value& value, std::string_view guess) {
  if (builder_.Fold(value)) return value;
  if (value.bytes() == 0) return builder_.Constant(value, SharedBytes::Copy({}));
  const std::tuple place(value.buffer, value.offset, value.bytes());
  const bool steady = !builder_.graph().buffer(value).overwritten;
  if (const auto known = specialized_.find(place); steady && known != specialized_.end()) {
    return {static_cast<const TensorType&>(value), known->second.buffer};
  }
  if (attempts_ > 0) throw Abandoned();
  if (!request_.guards) Unsupported("an operand that sets a shape depends on the input data");

  std::string expected;
  if (guards_ < request_.assumed.size()) {
    expected = request_.assumed[guards_];
  } else if (guessing_ && !guess.empty()) {
    expected = guess;
    guessed_ = true;
  }
  ++guards_;
  if (expected.size() != value.bytes()) expected.clear();
  builder_.Add(std::make_shared<graph::Guard>(expected), {graph::Reading(value)});
  if (expected.empty()) throw Unfinished();
  return specialized_[place] =
             builder_.Constant(value, SharedBytes::Copy(std::as_bytes(std::span(expected))));
}

bool Lowering::Attempt(const std::function<bool()>& lower) {
  const graph::Builder::Mark start = builder_.mark();
  const size_t resources = resources_.mark();
  const graph::Origin origin = builder_.origin();
  bool done = false;
  const int depth = depth_;
  const int outer = attempts_++;
  // An operator may read a tensor that it also writes, so it must find the old value again.
  const std::vector<Value*> outputs = outputs_;
  std::vector<Value> before;
  before.reserve(outputs.size());
  for (const Value* slot : outputs) before.push_back(*slot);
  try {
    done = lower();
  } catch (const Abandoned&) {
    done = false;
  }
  attempts_ = outer;
  depth_ = depth;
  outputs_ = outputs;
  if (done) return true;
  for (size_t i = 0; i < outputs.size(); ++i) {
    *outputs[i] = std::move(before[i]);
    extents_.erase(outputs[i]);
  }
  builder_.Rewind(start);
  builder_.set_origin(origin);
  resources_.Rewind(resources);
  std::erase_if(stored_, [&](const auto& entry) {
    return std::cmp_greater_equal(entry.second.buffer, start.buffers);
  });
  return false;
}

void Lowering::LowerOperator(Frame& frame, int node) {
  const tflite::Operator& op = model_.subgraphs[frame.subgraph].operators[node];
  LowerAs(frame, node, op, [&](const Context& context) {
    const KernelRegistration* kernel = FindKernel(kernels_, op);
    if (kernel == nullptr || !LowerKitKernel(context, *kernel)) FindDefinition(op)->lower(context);
  });
}

void Lowering::LowerAs(Frame& frame, int node, const tflite::Operator& op,
                       const std::function<void(const Context&)>& lower) {
  builder_.set_origin({frame.subgraph, node});
  std::vector<Value*> outer = std::exchange(outputs_, {});
  for (const int output : op.outputs) {
    if (output < 0) continue;
    outputs_.push_back(&frame.values[output]);
    extents_.erase(outputs_.back());
  }
  // Operators update variables in place, even one that an input or another operator has supplied.
  for (const std::vector<int>* operands : {&op.inputs, &op.outputs}) {
    for (const int index : *operands) {
      if (index < 0 || !model_.subgraphs[frame.subgraph].tensors[index].is_variable) continue;
      Value& value = frame.values[index];
      if (value.present() && !builder_.graph().buffer(value).overwritten) {
        value = WorkingCopy(builder_, value);
      }
    }
  }
  const int depth = depth_;
  const int attempts = attempts_;
  try {
    lower(Context(*this, frame.subgraph, op, frame.values));
  } catch (const Error& error) {
    depth_ = depth;
    attempts_ = attempts;
    outputs_ = std::move(outer);
    throw error.At(tflite::DescribeNode(model_, frame.subgraph, node));
  }
  outputs_ = std::move(outer);
  // A view of a variable would change when a later operator updates the variable in place.
  for (const int input : op.inputs) {
    if (input < 0 || !model_.subgraphs[frame.subgraph].tensors[input].is_variable) continue;
    const Value& given = frame.values[input];
    const graph::BufferId variable =
        (given.present() ? given : stored_[{frame.subgraph, input}]).buffer;
    if (variable < 0) continue;
    for (const int output : op.outputs) {
      Value& value = frame.values[output];
      if (output != input && value.buffer == variable) value = Snapshot(builder_, value);
    }
  }
}

void Lowering::Enter(Frame& frame, const std::vector<Value>& inputs) {
  Require(frame.subgraph >= 0 && frame.subgraph < std::ssize(model_.subgraphs),
          "there is no subgraph {}", frame.subgraph);
  const tflite::Subgraph& body = model_.subgraphs[frame.subgraph];
  Require(inputs.size() == body.inputs.size(), "subgraph {} takes {} inputs, but gets {}",
          frame.subgraph, body.inputs.size(), inputs.size());
  work_ += std::max<int64_t>(std::ssize(body.operators), 1) + std::ssize(body.tensors) / 16;
  if (std::cmp_greater(work_, 2 * model_.limits.operators + kSpareWork)) {
    Unsupported("with its loops and calls expanded, it is past the limit operators, which is {}",
                model_.limits.operators);
  }
  frame.values.assign(body.tensors.size(), {});
  // An earlier frame may have lain at the same address.
  extents_.erase(extents_.lower_bound(frame.values.data()),
                 extents_.lower_bound(frame.values.data() + frame.values.size()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    frame.values[body.inputs[i]] = Conform(builder_, inputs[i], body.tensors[body.inputs[i]]);
  }
}

void Lowering::Inline(Frame& frame, const std::vector<Value>& inputs) {
  Enter(frame, inputs);
  const tflite::Subgraph& body = model_.subgraphs[frame.subgraph];
  const graph::Origin caller = builder_.origin();
  // The reader has checked the calls that options name, but not those that a kit kernel makes.
  if (std::cmp_greater(++depth_, model_.limits.nesting)) {
    Unsupported("subgraphs are nested too deeply; the limit nesting is {}", model_.limits.nesting);
  }
  if (request_.claims != nullptr) {
    request_.claims->LowerNodes(*this, frame);
  } else {
    for (int node = 0; node < std::ssize(body.operators); ++node) LowerOperator(frame, node);
  }
  --depth_;
  builder_.set_origin(caller);
}

std::vector<Value> Lowering::Inline(int subgraph, const std::vector<Value>& inputs) {
  Frame frame = {subgraph};
  Inline(frame, inputs);
  std::vector<Value> outputs;
  for (const int output : model_.subgraphs[subgraph].outputs) {
    const Value value = Resolve(subgraph, output, frame.values);
    const bool variable = model_.subgraphs[subgraph].tensors[output].is_variable;
    outputs.push_back(variable ? Snapshot(builder_, value) : value);
  }
  return outputs;
}

}  // namespace twite::ops
