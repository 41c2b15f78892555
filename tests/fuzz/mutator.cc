#include "fuzz/mutator.h"

#include <algorithm>

#include "base/error.h"
#include "tflite/reader.h"
#include "tflite/writer.h"

namespace twite::fuzz {
namespace {

using tflite::Operator;
using tflite::Subgraph;

constexpr int kBuiltinCount = static_cast<int>(tflite::Builtin::STABLEHLO_CASE) + 1;

void EditIndices(std::vector<int>& indices, const Subgraph& subgraph, bool optional, Dice& dice) {
  dice.Edit(indices, [&](int /*old*/) {
    return optional && dice.OneIn(3) ? -1 : dice.Below(subgraph.tensors.size());
  });
}

// Operators behave differently when an operand is known while compiling. An input that keeps its
// data is given them when it runs.
void SwapInputAndConstant(Subgraph& subgraph, Dice& dice) {
  tflite::Tensor& tensor = dice.Pick(subgraph.tensors);
  if (std::erase(subgraph.inputs, tensor.index) == 0) {
    subgraph.inputs.push_back(tensor.index);
  } else if (tensor.data.empty() && tensor.count() <= 4096) {
    AlignedBytes data(tensor.bytes());
    FillTensor(tensor.element, data.span(), dice);
    tensor.data = std::move(data).Freeze();
  }
}

void MutateWiring(Subgraph& subgraph, Operator& op, Dice& dice) {
  switch (dice.Below(12)) {
    case 0:
      return EditIndices(op.outputs, subgraph, false, dice);
    case 1:
      return EditIndices(dice.OneIn(2) ? op.intermediates : subgraph.inputs, subgraph, false, dice);
    case 2:
      return EditIndices(subgraph.outputs, subgraph, false, dice);
    case 3:
      dice.Pick(subgraph.tensors).is_variable ^= true;
      return;
    case 4: {
      const Operator twin = op;
      return dice.Edit(subgraph.operators, [&](const Operator& /*old*/) { return twin; });
    }
    case 5:
    case 6:
      op.code = static_cast<tflite::Builtin>(dice.Below(kBuiltinCount));
      return;
    case 7:
    case 8:
      return EditIndices(op.inputs, subgraph, true, dice);
    default:
      return SwapInputAndConstant(subgraph, dice);
  }
}

void Append(Subgraph& to, Subgraph from) {
  const auto base = static_cast<int>(to.tensors.size());
  const int joint = from.inputs.empty() || to.outputs.empty() ? -1 : from.inputs[0];
  const auto moved = [&](int index) {
    return index < 0 ? index : index == joint ? to.outputs[0] : index + base;
  };
  for (tflite::Tensor& tensor : from.tensors) {
    if (tensor.blockwise) {
      tensor.blockwise->scales = moved(tensor.blockwise->scales);
      tensor.blockwise->zero_points = moved(tensor.blockwise->zero_points);
    }
    to.tensors.push_back(std::move(tensor));
  }
  for (Operator& op : from.operators) {
    for (std::vector<int>* list : {&op.inputs, &op.outputs, &op.intermediates}) {
      std::ranges::transform(*list, list->begin(), moved);
    }
    to.operators.push_back(std::move(op));
  }
  for (const int input : from.inputs) {
    if (input != joint) to.inputs.push_back(moved(input));
  }
  std::ranges::transform(from.outputs, from.outputs.begin(), moved);
  to.outputs = from.outputs;
}

tflite::Model Read(std::span<const std::byte> file) { return tflite::Read({file, nullptr}); }

}  // namespace

SharedBytes MutateModel(std::span<const std::byte> file, Dice& dice) {
  const Result<SharedBytes> mutant = Catch([&] {
    tflite::Model model = Read(file);
    Subgraph& subgraph = dice.Pick(model.subgraphs);
    const int kind = dice.Below(8);
    if (kind < 4 || subgraph.operators.empty() || subgraph.tensors.empty()) {
      MutateTensors(subgraph, dice);
    } else if (Operator& op = dice.Pick(subgraph.operators);
               kind < 6 && (op.options.has_value() || !op.custom_options.empty())) {
      MutateOptions(op, dice);
    } else {
      MutateWiring(subgraph, op, dice);
    }
    return tflite::Write(model);
  });
  return mutant.ok() ? *mutant : SharedBytes();
}

SharedBytes SpliceModels(std::span<const std::byte> first, std::span<const std::byte> second) {
  const Result<SharedBytes> spliced = Catch([&] {
    tflite::Model model = Read(first);
    Append(model.subgraphs[0], std::move(Read(second).subgraphs[0]));
    return tflite::Write(model);
  });
  return spliced.ok() ? *spliced : SharedBytes();
}

}  // namespace twite::fuzz
