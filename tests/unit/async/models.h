// Models and checks for the tests of asynchronous execution, in C++ and in C.
#pragma once

#include <dirent.h>

#include "support/models.h"
#include "twite/fence.h"

#define ASSERT_OK(status) ASSERT_TRUE(IsOk(status))

namespace twite {

inline int OpenDescriptors() {
  DIR* folder = opendir("/proc/self/fd");
  int count = 0;
  while (readdir(folder) != nullptr) ++count;
  closedir(folder);
  return count;
}

inline Fence NewFence() { return ValueOrThrow(Fence::Create()); }
inline bool IsSignalled(const Fence& fence) { return ValueOrThrow(fence.WaitFor({})); }

// y = x * x + x, on float32[size].
inline tflite::Model Polynomial(int32_t size = 4) {
  TestSubgraph graph;
  const int x = graph.Input(Floats({size}));
  const int square = graph.Op(Builtin::MUL, {x, x}, Floats({size}));
  graph.outputs = {graph.Op(Builtin::ADD, {square, x}, Floats({size}))};
  graph.tensors[x].name = "x";
  graph.tensors[graph.outputs[0]].name = "y";
  return {.subgraphs = {graph}};
}

// Gives its int32 input if that is 0, and otherwise never ends.
inline tflite::Model EndlessUnlessZero() {
  TestSubgraph main;
  main.outputs = {
      main.Op(Builtin::WHILE, {main.Input(Ints({1}))}, Ints({1}), tflite::WhileOptions{1, 2})};
  TestSubgraph condition;
  condition.outputs = {condition.Op(
      Builtin::NOT_EQUAL, {condition.Input(Ints({1})), condition.Constant<int32_t>(Ints({1}), {0})},
      {DataType::kBool, {1}})};
  TestSubgraph body;
  body.outputs = {body.Op(Builtin::NEG, {body.Input(Ints({1}))}, Ints({1}))};
  return {.subgraphs = {main, condition, body}};
}

// "step" makes the variable 2 * variable + x, and gives it; "get" gives it. It starts as 0.
inline tflite::Model Doubler() {
  const auto handle = [](TestSubgraph& graph) {
    return graph.Op(Builtin::VAR_HANDLE, {}, {DataType::kResource},
                    tflite::VarHandleOptions{"", "total"});
  };
  const auto assign = [&](TestSubgraph& graph, int value) {
    const int variable = handle(graph);
    graph.operators.push_back({.code = Builtin::ASSIGN_VARIABLE, .inputs = {variable, value}});
  };
  TestSubgraph step;
  step.operators.push_back({.code = Builtin::CALL_ONCE, .options = tflite::CallOnceOptions{2}});
  const int x = step.Input(Floats({1}));
  const int before = step.Op(Builtin::READ_VARIABLE, {handle(step)}, Floats({1}));
  const int twice = step.Op(Builtin::ADD, {before, before}, Floats({1}));
  step.outputs = {step.Op(Builtin::ADD, {twice, x}, Floats({1}))};
  assign(step, step.outputs[0]);

  TestSubgraph get;
  get.outputs = {get.Op(Builtin::READ_VARIABLE, {handle(get)}, Floats({1}))};

  TestSubgraph initialize;
  assign(initialize, initialize.Constant<float>(Floats({1}), {0}));
  return {.subgraphs = {step, get, initialize}, .signatures = {{"step", 0}, {"get", 1}}};
}

}  // namespace twite
