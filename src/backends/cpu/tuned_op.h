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
};

// `Body` is called as body(operands, pool), and cannot fail.
template <typename Body>
class TunedOp final : public graph::Op {
 public:
  TunedOp(KernelFacts facts, Body body) : body_(std::move(body)), facts_(std::move(facts)) {}

  portable::Fault Run(void* const* operands, graph::RunContext& context) const override {
    body_(operands, facts_.parallel ? context.pool : nullptr);
    return {};
  }

  const Body& body() const { return body_; }

  std::string name() const override { return facts_.name; }
  int64_t multiply_accumulates() const override { return facts_.multiply_accumulates; }
  bool tuned() const override { return true; }
  bool parallel() const override { return facts_.parallel; }

 private:
  Body body_;
  KernelFacts facts_;
};

// Makes `node` call `body`. Pointers to the node's old parameters dangle afterwards.
template <typename Body>
void Replace(graph::Node& node, KernelFacts facts, Body body) {
  node.op = std::make_shared<TunedOp<Body>>(std::move(facts), std::move(body));
}

}  // namespace twite::cpu
