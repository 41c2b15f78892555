// The node that a tuned kernel becomes.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "base/thread_pool.h"
#include "graph/graph.h"

namespace twite::cpu {

struct KernelFacts {
  std::string name;
  int64_t multiply_accumulates = 0;
  bool parallel = false;  // If not, the kernel gets no pool.
  bool integer = false;   // Whether what it multiplies are integers, whatever its operands are.
};

class TunedOpBase : public graph::Op {
 public:
  explicit TunedOpBase(KernelFacts facts) : facts_(std::move(facts)) {}

  const KernelFacts& facts() const { return facts_; }

  std::string name() const final { return facts_.name; }
  int64_t multiply_accumulates() const final { return facts_.multiply_accumulates; }
  bool tuned() const final { return true; }
  bool parallel() const final { return facts_.parallel; }

 private:
  KernelFacts facts_;
};

// A portable kernel multiplies its first operand as it is.
inline bool MultipliesIntegers(const graph::Node& node) {
  if (const auto* op = dynamic_cast<const TunedOpBase*>(node.op.get())) return op->facts().integer;
  return !node.operands.empty() && node.operands[0].element != DataType::kFloat32;
}

// `Body` is called as body(operands, pool), and cannot fail.
template <typename Body>
class TunedOp final : public TunedOpBase {
 public:
  TunedOp(KernelFacts facts, Body body) : TunedOpBase(std::move(facts)), body_(std::move(body)) {}

  portable::Fault Run(void* const* operands, graph::RunContext& context) const override {
    body_(operands, facts().parallel ? context.pool : nullptr);
    return {};
  }

  const Body& body() const { return body_; }

 private:
  Body body_;
};

// Makes `node` call `body`. Pointers to the node's old parameters dangle afterwards.
template <typename Body>
void Replace(graph::Node& node, KernelFacts facts, Body body) {
  node.op = std::make_shared<TunedOp<Body>>(std::move(facts), std::move(body));
}

}  // namespace twite::cpu
