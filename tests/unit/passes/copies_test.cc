// That the rewrites fire, and leave near misses alone. tests/python/ops/test_copies.py checks that
// results do not change.
#include <gtest/gtest.h>

#include "graph/movement.h"
#include "graph/table.h"
#include "passes/passes.h"

namespace twite::passes {
namespace {

using graph::Value;

class Copies : public testing::Test {
 protected:
  // A node that is not a copy.
  Value Compute(const Value& value) { return graph::FlipSignedness(builder_, value); }

  size_t NodesAfter(void (*pass)(graph::Graph&), const Value& output) {
    builder_.Output(output);
    graph::Graph graph = std::move(builder_).Finish();
    pass(graph);
    RemoveDeadNodes(graph);
    return graph.nodes.size();
  }

  graph::Builder builder_;
  Value input_ = builder_.Input({DataType::kInt8, {2, 3, 4}});
};

TEST_F(Copies, ASliceOfATransposeIsOneCopy) {
  const Value turned = graph::Transpose(builder_, input_, {2, 1, 0});
  EXPECT_EQ(NodesAfter(FuseCopies, graph::Slice(builder_, turned, 1, 1, 2)), 1);
}

TEST_F(Copies, InverseTransposesCancel) {
  const Value turned = graph::Transpose(builder_, input_, {2, 0, 1});
  EXPECT_EQ(NodesAfter(FuseCopies, Compute(graph::Transpose(builder_, turned, {1, 2, 0}))), 1);
}

TEST_F(Copies, AReshapeThatCutsAcrossAxesKeepsBoth) {
  const Value turned = graph::Transpose(builder_, input_, {2, 1, 0}).View({3, 8});
  EXPECT_EQ(NodesAfter(FuseCopies, graph::Transpose(builder_, turned, {1, 0})), 2);
}

TEST_F(Copies, AReadOfStateDoesNotMove) {
  const Value state = builder_.State("state", input_);
  const Value turned = graph::Transpose(builder_, state, {2, 0, 1});
  graph::CopyInto(builder_, input_, state);
  EXPECT_EQ(NodesAfter(FuseCopies, graph::Transpose(builder_, turned, {1, 2, 0})), 3);
}

TEST_F(Copies, ContiguousPartsAreWrittenInPlace) {
  const Value whole = graph::Concatenate(builder_, {Compute(input_), Compute(input_)}, 0);
  EXPECT_EQ(NodesAfter(PlaceParts, whole), 2);
}

TEST_F(Copies, InterleavedPartsAreStillCopied) {
  const Value whole = graph::Concatenate(builder_, {Compute(input_), Compute(input_)}, 2);
  EXPECT_EQ(NodesAfter(PlaceParts, whole), 4);
}

}  // namespace
}  // namespace twite::passes
