// One sweep of rules over a graph. Each rule looks at a node and its neighbours, and may change
// them.
//
// A node that has changed is hidden from every rule until the next sweep, so a rule never sees a
// half-updated graph. A rule that wants a value somewhere else leaves a plain copy, which the
// clean-up between sweeps removes.
#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/tune.h"
#include "graph/copy_map.h"
#include "graph/insertions.h"
#include "graph/uses.h"

namespace twite::cpu {

class Sweep {
 public:
  Sweep(graph::Graph& graph, Target target);

  graph::Graph& graph() const { return graph_; }
  Target target() const { return target_; }
  // As they were when the sweep began.
  const graph::Uses& uses() const { return uses_; }

  bool Visible(const graph::Node* node) const { return node != nullptr && !changed_[Index(*node)]; }
  // Whether no control flow lies between them.
  bool Together(const graph::Node& a, const graph::Node& b) const {
    return regions_[Index(a)] == regions_[Index(b)];
  }
  // Whether it holds the same wherever it is read.
  bool Steady(const graph::Value& value) const { return !graph_.buffer(value).overwritten; }

  // As for graph::Uses, of visible nodes that read and write only steady values.
  graph::Node* Producer(const graph::Value& value) const;
  graph::Node* PrivateProducer(const graph::Value& value) const;
  bool HasOneReader(const graph::Value& value) const;
  // Whether uses() lists all of its readers.
  bool KeptItsReaders(const graph::Value& value) const { return !gained_readers_[value.buffer]; }
  // The one node that reads any of a temporary which is written once, as a whole.
  graph::Node* SoleReader(const graph::Value& result) const;

  // Call it after changing a node.
  void Changed(const graph::Node& node);
  void Before(const graph::Node& place, graph::Node node);
  void After(const graph::Node& place, graph::Node node);

  // Whether anything changed.
  bool Finish() &&;

  // A bound on the work of rules that could otherwise take more than linear time.
  bool Spend(size_t steps) { return (budget_ -= static_cast<int64_t>(steps)) >= 0; }

 private:
  size_t Index(const graph::Node& node) const { return &node - graph_.nodes.data(); }
  void NoteReads(const graph::Node& node);

  graph::Graph& graph_;
  Target target_;
  const graph::Uses uses_;
  std::vector<int> regions_;
  std::vector<bool> changed_;
  std::vector<bool> gained_readers_;  // By buffer.
  graph::Insertions insertions_;
  int64_t budget_;
};

// A node of the same origin.
template <typename Kernel>
graph::Node NewNode(const graph::Node& like, const Kernel& kernel, const graph::Value& input,
                    const graph::Value& output) {
  graph::Node node = {nullptr, {graph::Reading(input), graph::Writing(output)}, like.origin};
  node.SetKernel(kernel);
  return node;
}

graph::Node PlainCopy(const graph::Node& like, const graph::Value& from, const graph::Value& to);

// The rules, each for the last of the nodes that it matches unless it says otherwise.

// In elementwise.cc.
void FuseSwish(Sweep& sweep, graph::Node& node);
// Reads a small value in place of its broadcast copy, or of a constant that repeats.
void NarrowBroadcasts(Sweep& sweep, graph::Node& node);
// Adding zero or multiplying by one, and int8 arithmetic with one constant.
void SimplifyScalarArithmetic(Sweep& sweep, graph::Node& node);

// In layer_norm.cc. From the first mean, for layer, instance and RMS normalisation however it is
// spelled.
void FuseLayerNorm(Sweep& sweep, graph::Node& node);

// In layers.cc.
// Adding a constant to each channel of a float layer, or scaling it.
void FoldIntoLayer(Sweep& sweep, graph::Node& node);
// From the first, one dense layer for all of the turns of an unrolled loop over a sequence.
void BatchDenseLayers(Sweep& sweep, graph::Node& node);

// In convolutions.cc.
// Space-to-batch before a convolution is its dilation.
void RestoreDilation(Sweep& sweep, graph::Node& node);
// From a convolution whose last rows or columns are cropped.
void TrimConvolution(Sweep& sweep, graph::Node& node);
// Narrow groups of an int8 convolution share a vector, with weights of zero between them.
void MergeGroups(Sweep& sweep, graph::Node& node);
// A 1x1 convolution goes before the enlargement of its input.
void ConvolveBeforeResize(Sweep& sweep, graph::Node& node);

// In pooled_branch.cc. A float 1x1 convolution takes channels that are the same in every pixel
// once.
void ConvolvePooledBranchOnce(Sweep& sweep, graph::Node& node);

// In skipped_pixels.cc. From a strided 1x1 convolution, whose input need have no other pixels.
void DropSkippedPixels(Sweep& sweep, graph::Node& node);

// In movement.cc.
// These two move a transposition later, toward one that may undo it.
void SinkPastElementwise(Sweep& sweep, graph::Node& node);
void SinkPastPadding(Sweep& sweep, graph::Node& node);
// Transposes the smaller sides of a float product in place of its result.
void TransposeProduct(Sweep& sweep, graph::Node& node);
// Enlarging by whole factors is a strided copy.
void RepeatPixels(Sweep& sweep, graph::Node& node);
// Copies straight from the sources of a buffer that only plain copies write and read, as a list
// that a loop fills.
void ForwardCopies(Sweep& sweep, graph::Node& node);

}  // namespace twite::cpu
