// Control flow in the flat graph: marker nodes that nest like brackets.
//
//   kIf(condition) ... kElse ... kEndIf
//   kLoop ... kBreakUnless(condition) ... kEndLoop
//   kRoutine ... kEndRoutine
//
// Markers hold no positions, so passes add and remove other nodes freely. A value leaves a region
// only in an `overwritten` buffer. A routine runs only when called, by the node before the group of
// routines that it is in. A marker that transfers control gives Fault::kJump, so other steps pay
// nothing for it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "graph/builder.h"

namespace twite::graph {

class Control final : public Op {
 public:
  enum class Kind { kIf, kElse, kEndIf, kLoop, kBreakUnless, kEndLoop, kRoutine, kEndRoutine };

  Control(Kind kind, int routine) : kind_(kind), routine_(routine) {}

  Kind kind() const { return kind_; }
  // Identifies a kRoutine within its graph.
  int routine() const { return routine_; }

  portable::Fault Run(void* const* operands, RunContext& context) const override;
  std::string name() const override;
  bool pure() const override { return false; }

 private:
  Kind kind_;
  int routine_;
};

// Null if `node` is not a marker.
const Control* AsControl(const Node& node);

// `condition` is one bool, for the kinds that take it.
void AddControl(Builder& builder, Control::Kind kind, const Value& condition = {});

// Opens a routine, and gives its number.
int BeginRoutine(Builder& builder);

// A temporary that carries a value out of a region, or round a loop.
Value AddCarrier(Builder& builder, const TensorType& type);

// For each node that can jump, the node that runs next if it does. kEndRoutine jumps to the end.
std::vector<size_t> JumpTargets(const Graph& graph);

class Routines {
 public:
  virtual portable::Fault Call(int routine, RunContext& context) const = 0;

 protected:
  ~Routines() = default;
};

// Stops a run with Fault::kGuardMissed unless its operand holds the bytes for which the nodes after
// it were made. Guards lie outside every region. One that expects nothing is its graph's last node.
class Guard final : public Op {
 public:
  explicit Guard(std::string expected) : expected_(std::move(expected)) {}

  const std::string& expected() const { return expected_; }

  portable::Fault Run(void* const* operands, RunContext& context) const override;
  std::string name() const override { return "Guard"; }
  bool pure() const override { return false; }

 private:
  std::string expected_;
};

const Guard* AsGuard(const Node& node);

}  // namespace twite::graph
