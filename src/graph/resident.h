// Operators that keep an object in each instance, as kernels written with the kit do.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "graph/op.h"

namespace twite::graph {

class Resident {
 public:
  Resident() = default;
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;
  virtual ~Resident() = default;

  // Whether results depend on what earlier runs left in it.
  virtual bool remembers() const = 0;
  virtual void Reset() = 0;
  // Its bytes, which may be copied out and back in to undo a run, but mean nothing elsewhere.
  virtual std::span<std::byte> memory() = 0;
  // Whether the margins around its blocks are untouched.
  virtual bool intact() const = 0;
  // Why its last run gave Fault::kKernelFailed.
  virtual const char* failure() const = 0;
};

// Run gets its Resident as one more operand, after the node's own.
class ResidentOp : public Op {
 public:
  // Equal for nodes, of any plan, that can share a resident.
  virtual const std::string& identity() const = 0;
  virtual std::shared_ptr<Resident> MakeResident() const = 0;

  bool pure() const override { return false; }
};

}  // namespace twite::graph
