#include "ops/control/rows.h"

#include <algorithm>

#include "base/error.h"
#include "graph/control.h"
#include "graph/movement.h"
#include "kernels/portable/control.h"

namespace twite::ops {
namespace {

using graph::Value;
using enum graph::Control::Kind;

template <typename Kernel>
Kernel ForRow(const Value& row) {
  return {BitsPerElement(row.element) / 8, static_cast<int32_t>(row.count())};
}

bool IsOneRow(const Shape& shape) { return !shape.empty() && shape[0] == 1; }

}  // namespace

int32_t BatchSize(const tflite::Subgraph& subgraph, const std::vector<Shape>& shapes) {
  int32_t rows = 0;
  for (size_t i = 0; i < shapes.size(); ++i) {
    Shape single = subgraph.tensors[subgraph.inputs[i]].shape;
    if (shapes[i] == single) continue;
    if (!IsOneRow(single) || shapes[i].empty() || shapes[i][0] == 0) return 0;
    if (rows == 0) rows = shapes[i][0];
    single[0] = rows;
    if (shapes[i] != single) return 0;
  }
  return rows;
}

bool HasFixedBatch(const tflite::Subgraph& subgraph, const std::vector<Shape>& shapes) {
  for (size_t i = 0; i < shapes.size(); ++i) {
    const tflite::Tensor& input = subgraph.tensors[subgraph.inputs[i]];
    if (shapes[i] == input.shape) continue;
    if (input.rank() < 2 || !IsOneRow(input.shape_signature)) return false;
  }
  return true;
}

std::string LowerRows(Lowering& lowering, Lowering::Frame& frame, const std::vector<Value>& inputs,
                      int32_t rows, const std::vector<int>& results) {
  graph::Builder& builder = lowering.builder();
  const tflite::Subgraph& subgraph = lowering.model().subgraphs[frame.subgraph];

  const Value row = graph::AddCarrier(builder, {DataType::kInt32, {1}});
  graph::CopyInto(builder, builder.Constant(std::vector<int32_t>{0}), row);
  graph::AddControl(builder, kLoop);
  std::vector<Value> singles = inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorType type = UnpackedType(subgraph.tensors[subgraph.inputs[i]]);
    if (inputs[i].shape == type.shape) continue;
    singles[i] = builder.Temporary(type);
    builder.Call(ForRow<portable::ReadRow>(singles[i]), inputs[i], row, singles[i]);
  }

  std::vector<Value> outputs;
  const bool is_static = lowering.Attempt([&] {
    lowering.Inline(frame, singles);
    for (const int index : results) {
      outputs.push_back(ToFileType(builder, lowering.Resolve(frame.subgraph, index, frame.values),
                                   subgraph.tensors[index]));
    }
    return true;
  });
  if (!is_static) return "shapes in it depend on the input data";
  if (std::ranges::count(builder.graph().buffers, graph::Storage::kState, &graph::Buffer::storage) >
      0) {
    return "it has state";
  }

  std::vector<Value> batches;
  for (size_t i = 0; i < outputs.size(); ++i) {
    TensorType type = outputs[i];
    if (!IsOneRow(type.shape)) {
      return Format("{} is {}, which has no batch dimension",
                    tflite::DescribeTensor(subgraph.tensors[results[i]]), type.shape);
    }
    type.shape[0] = rows;
    batches.push_back(graph::AddCarrier(builder, type));
    builder.Call(ForRow<portable::WriteRow>(outputs[i]), outputs[i], row, batches.back());
  }
  const Value more = builder.Temporary({DataType::kBool, {}});
  builder.Call(portable::CountUpTo{rows}, row, more);
  graph::AddControl(builder, kBreakUnless, more);
  graph::AddControl(builder, kEndLoop);
  for (const Value& batch : batches) builder.Output(batch);

  // The frame now serves only to describe the tensors.
  for (Value& value : frame.values) {
    if (IsOneRow(value.shape) && !builder.graph().IsConstant(value)) value.shape[0] = rows;
  }
  return {};
}

}  // namespace twite::ops
