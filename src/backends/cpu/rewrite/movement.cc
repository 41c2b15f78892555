#include "graph/movement.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/math/broadcast.h"
#include "backends/cpu/math/map_step.h"
#include "backends/cpu/rewrite/sweep.h"
#include "kernels/portable/matmul.h"
#include "kernels/portable/resize.h"

namespace twite::cpu {
namespace {

using graph::Node;
using portable::Copy;

// The map of `node`, if it only reorders elements of the size that `result` has.
std::optional<graph::CopyMap> Reordering(const Node* node, const graph::Value& result) {
  auto map = graph::CopyMap::Of(node);
  const bool reorders = map && map->digits().size() > 1 && map->Inverse() &&
                        node->As<Copy>()->element_size * 8 == BitsPerElement(result.element);
  return reorders ? map : std::nullopt;
}

// `like`, in the place of `other`.
graph::Operand At(graph::Operand like, const graph::Value& other) {
  like.buffer = other.buffer;
  like.offset = other.offset;
  return like;
}

// The copy that swaps the last two axes.
Copy Transposition(int32_t batch, int32_t rows, int32_t columns) {
  const Shape result = {batch, columns, rows};
  return graph::PlanCopy(DataType::kFloat32, result, {{int64_t{rows} * columns, 1, columns}},
                         graph::RowMajor(result));
}

// The factor by which `sources` repeat each of `extent` indices, or 0 if they do not.
int32_t RepeatFactor(std::span<const int32_t> sources, int32_t extent) {
  const auto factor = static_cast<int32_t>(sources.size() / extent);
  if (sources.size() % extent != 0) return 0;
  for (int32_t i = 0; i < std::ssize(sources); ++i) {
    if (sources[i] != i / factor) return 0;
  }
  return factor;
}

bool IsPlainCopy(const Node* node) {
  const Copy* copy = node->As<Copy>();
  return copy != nullptr && copy->rank == 0;
}

// Bytes on their way from one buffer to `to` bytes into the result.
struct Piece {
  graph::BufferId buffer;
  size_t from;
  size_t to;
  size_t bytes;
};

class Forwarder {
 public:
  Forwarder(Sweep& sweep, const Node& copy) : sweep_(sweep), copy_(copy) {}

  // Whether `buffer` is only a stop on the way.
  bool CanSkip(graph::BufferId buffer) const {
    const graph::Value value = {{}, buffer};
    const graph::Uses::Nodes writers = sweep_.uses().writers(value);
    const graph::Uses::Nodes readers = sweep_.uses().readers(value);
    const auto forwards = [&](const Node* writer) {
      return sweep_.Visible(writer) && IsPlainCopy(writer) && sweep_.Steady(writer->operands[0]) &&
             writer->As<Copy>()->element_size == copy_.As<Copy>()->element_size;
    };
    return sweep_.graph().buffer(value).storage == graph::Storage::kTemporary &&
           sweep_.Steady(value) && !writers.empty() && IsPlainCopy(writers[0]) &&
           sweep_.Spend(writers.size() + readers.size()) &&
           std::ranges::all_of(writers, forwards) && std::ranges::all_of(readers, IsPlainCopy);
  }

  std::vector<Piece> Trace(const Piece& whole) const {
    std::vector<Piece> found;
    for (std::vector<Piece> open = {whole}; !open.empty();) {
      const Piece piece = open.back();
      open.pop_back();
      if (!CanSkip(piece.buffer)) {
        found.push_back(piece);
        continue;
      }
      for (const Node* writer : sweep_.uses().writers({{}, piece.buffer})) {
        const size_t start = writer->operands[1].offset;
        const size_t first = std::max(start, piece.from);
        const size_t end =
            std::min(start + writer->As<Copy>()->run_bytes(), piece.from + piece.bytes);
        if (first >= end) continue;
        open.push_back({writer->operands[0].buffer, writer->operands[0].offset + first - start,
                        piece.to + first - piece.from, end - first});
      }
    }
    return found;
  }

 private:
  Sweep& sweep_;
  const Node& copy_;
};

}  // namespace

void SinkPastElementwise(Sweep& sweep, Node& node) {
  const std::optional<MapLoops> loops = LoopsOfMap(sweep.graph(), node);
  if (!loops || loops->shape.rank != 1) return;
  const int input = loops->inputs == 2 && node.operands[0].count() == 1 ? 1 : 0;
  if (loops->inputs == 2 && node.operands[1 - input].count() != 1) return;
  const graph::Value output = node.operands.back();
  const Node* producer = sweep.PrivateProducer(node.operands[input]);
  if (!Reordering(producer, output) || !Reordering(producer, node.operands[input])) return;
  const graph::Value early = sweep.graph().AddTemporary(output);
  node.operands[input] = At(node.operands[input], producer->operands[0]);
  node.operands.back() = graph::Writing(early);
  sweep.Changed(node);
  sweep.After(node, NewNode(*producer, *producer->As<Copy>(), early, output));
}

void SinkPastPadding(Sweep& sweep, Node& node) {
  const auto* original = node.As<portable::Pad>();
  if (original == nullptr) return;
  const graph::Value output = node.operands[2];
  const Node* producer = sweep.Producer(node.operands[0]);
  const Node* reader = sweep.SoleReader(output);
  if (reader == nullptr || (!reader->As<Copy>() && !reader->As<portable::Pad>())) return;
  const auto map = Reordering(producer, output);
  if (!map) return;
  std::vector<int32_t> strides(original->rank);
  Shape padded(original->rank);
  for (int32_t axis = original->rank, inner = 1; axis-- > 0; inner *= original->axes[axis].extent) {
    const auto [before, extent, after] = original->axes[axis];
    const std::optional<int32_t> stride = map->Stride(inner, extent);
    if (!stride) return;
    strides[axis] = extent == 1 ? INT32_MAX : *stride;
    padded[axis] = before + extent + after;
  }
  std::vector<int> order(original->rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return strides[axis]; });

  portable::Pad pad = *original;
  TensorType type = output;
  type.shape = padded;
  graph::Operand input = At(node.operands[0], producer->operands[0]);
  input.shape = padded;
  for (size_t i = 0; i < order.size(); ++i) {
    pad.axes[i] = original->axes[order[i]];
    input.shape[i] = pad.axes[i].extent;
    type.shape[i] = padded[order[i]];
  }
  graph::Walk back = graph::RowMajor(type.shape);
  const std::vector<int64_t> in_order = back.strides;
  for (size_t i = 0; i < order.size(); ++i) back.strides[order[i]] = in_order[i];
  const graph::Value early = sweep.graph().AddTemporary(type);
  node.SetKernel(pad);
  node.operands = {input, node.operands[1], graph::Writing(early)};
  sweep.Changed(node);
  sweep.After(node,
              NewNode(node, graph::PlanCopy(type.element, padded, back, graph::RowMajor(padded)),
                      early, output));
}

void TransposeProduct(Sweep& sweep, Node& node) {
  const Copy* copy = node.As<Copy>();
  const Node* producer = copy != nullptr ? sweep.PrivateProducer(node.operands[0]) : nullptr;
  const auto* product = producer != nullptr ? producer->As<portable::FloatMatMul>() : nullptr;
  if (product == nullptr) return;
  const auto [batch, rows, depth, columns, right_transposed] = product->shape;
  const auto map = Reordering(&node, producer->operands.back());
  if (!map || depth == 0 || depth >= rows || columns == 1 || map->Stride(1, rows) != columns ||
      map->Stride(rows, columns) != 1 || map->digits().size() != (batch > 1 ? 3 : 2)) {
    return;
  }
  graph::Value left = producer->operands[1];
  if (!right_transposed) {
    const graph::Value right = left;
    left = sweep.graph().AddTemporary({DataType::kFloat32, {batch, columns, depth}});
    sweep.Before(node, NewNode(node, Transposition(batch, depth, columns), right, left));
  }
  node.operands = {graph::Reading(left), producer->operands[0], {}, node.operands[1]};
  node.SetKernel(portable::FloatMatMul{{batch, columns, depth, rows, true}, product->arithmetic});
  node.origin = producer->origin;
  sweep.Changed(node);
}

void RepeatPixels(Sweep& sweep, Node& node) {
  const auto* resize = node.As<portable::ResizeNearest>();
  if (resize == nullptr) return;
  const auto sources = sweep.graph().Contents<int32_t>(node.operands[1]);
  const int32_t down = RepeatFactor(sources.first(resize->height), resize->input_height);
  const int32_t across = RepeatFactor(sources.subspan(resize->height), resize->input_width);
  if (down == 0 || across == 0) return;
  const graph::Value output = node.operands[2];
  const int32_t channels = resize->pixel_bytes / (BitsPerElement(output.element) / 8);
  const Shape extents = {resize->batch * resize->input_height, down, resize->input_width, across,
                         channels};
  const graph::Walk from = {{int64_t{resize->input_width} * channels, 0, channels, 0, 1}};
  node = NewNode(node, graph::PlanCopy(output.element, extents, from, graph::RowMajor(extents)),
                 node.operands[0].View(output.shape), output);
  sweep.Changed(node);
}

void ForwardCopies(Sweep& sweep, Node& node) {
  if (!IsPlainCopy(&node)) return;
  const graph::Value source = node.operands[0];
  const graph::Value result = node.operands[1];
  const Forwarder forwarder(sweep, node);
  // A copy into a buffer that is itself skipped is left for its readers to trace through.
  const graph::Uses::Nodes readers = sweep.uses().readers(result);
  if ((!readers.empty() && forwarder.CanSkip(result.buffer)) || !forwarder.CanSkip(source.buffer)) {
    return;
  }
  const int32_t size = node.As<Copy>()->element_size;
  for (const Piece& piece : forwarder.Trace({source.buffer, source.offset, 0, result.bytes()})) {
    graph::Value from = result.View({static_cast<int32_t>(piece.bytes / size)});
    graph::Value to = from;
    from.buffer = piece.buffer;
    from.offset = piece.from;
    to.offset += piece.to;
    sweep.Before(node, PlainCopy(node, from, to));
  }
  node.op = nullptr;
  sweep.Changed(node);
}

}  // namespace twite::cpu
