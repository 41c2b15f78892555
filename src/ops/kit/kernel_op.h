// The core node for a kernel written with the kit.
//
// Its operands are those of portable::KitNode::Invoke. A routine follows it for each subgraph that
// the kernel calls.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "graph/resident.h"
#include "kernels/portable/kit_node.h"
#include "twite/model.h"

namespace twite::ops {

// What the kernel saw and asked for when it was compiled, with all that the bounds point to.
struct KernelRecord {
  KernelRegistration registration;
  std::string place;  // The node, for messages.
  int32_t input_count = 0;
  int32_t output_count = 0;
  std::vector<kit::Tensor> tensors;
  std::deque<TensorType> types;        // Of each tensor.
  std::vector<SharedBytes> constants;  // Of each input; empty unless prepare saw its data.
  std::vector<portable::KitSubgraph> subgraphs;
  std::vector<size_t> scratch_bytes;
  std::vector<double> options;
  SharedBytes custom_options;
  size_t state_bytes = 0;
  std::vector<size_t> persistent_blocks;
  size_t temporary_bytes = 0;

  void AddTensor(const TensorType& type);
  portable::KitBounds Bounds() const;
  // The size of a KitPool, with this margin, for the persistent blocks.
  size_t PersistentBytes(size_t margin) const;
};

class KernelOp final : public graph::ResidentOp {
 public:
  // `node` is the same wherever this node of the file is lowered.
  KernelOp(std::shared_ptr<const KernelRecord> record, const std::string& node);

  const KernelRecord& record() const { return *record_; }
  // The routine for each of the record's subgraphs. They are added once the node has been.
  const std::vector<int>& routines() const { return routines_; }
  void AddRoutine(int routine) { routines_.push_back(routine); }

  portable::Fault Run(void* const* operands, graph::RunContext& context) const override;
  std::string name() const override;
  const std::string& identity() const override { return identity_; }
  std::shared_ptr<graph::Resident> MakeResident() const override;

 private:
  std::shared_ptr<const KernelRecord> record_;
  std::string identity_;
  std::vector<int> routines_;
};

}  // namespace twite::ops
