// Memory for a plan in which every buffer, constants too, lies alone between two margins.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/plan.h"

namespace twite::kit {

class GuardedArena {
 public:
  struct Block {
    graph::BufferId buffer;
    graph::Storage storage;  // As the plan had it.
    std::string name;        // For messages.
    std::span<std::byte> memory;
    SharedBytes initial;
  };

  // Changes `plan` so that all of its buffers are temporaries here. `input_positions` numbers the
  // graph's inputs for messages.
  GuardedArena(runtime::Plan& plan, const std::vector<int>& input_positions);

  std::byte* data() const { return memory_.data(); }
  const std::vector<Block>& blocks() const { return blocks_; }
  std::span<std::byte> memory(const graph::Value& value) const;

  // Gives the blocks of one kind their first contents, or one byte throughout.
  void Initialize(graph::Storage storage) const;
  void Fill(graph::Storage storage, std::byte fill) const;

  // A block with a margin that was written, which is then mended; or null.
  const Block* FindOverrun() const;

 private:
  AlignedBytes memory_;
  std::vector<Block> blocks_;  // Sorted by buffer.
};

}  // namespace twite::kit
