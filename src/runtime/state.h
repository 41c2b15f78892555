// What an instance, with its siblings, remembers from one run to the next.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "graph/graph.h"
#include "graph/resident.h"
#include "runtime/strings.h"
#include "twite/delegate.h"

namespace twite::delegate {
class Hosting;
}

namespace twite::runtime {

// State lives outside the arena, so that it outlasts a change of plan.
class StateStore {
 public:
  // `constants` must outlive the store.
  explicit StateStore(const StringPool& constants) : strings_(constants) {}

  StringStore& strings() { return strings_; }

  // The memory of a kState buffer that `subgraph` reads, or else writes, first. It starts afresh if
  // it is new or its size has changed; but a read of what another signature sized otherwise fails.
  std::byte* Attach(const graph::Buffer& buffer, int subgraph, bool reading);

  // The node's resident, which lasts while something holds it.
  std::shared_ptr<graph::Resident> Attach(const graph::ResidentOp& op);

  // Changes when memory that Attach gave out has moved, or when the delegates have changed.
  uint64_t epoch() const { return epoch_; }
  void Invalidate() { ++epoch_; }

  // Null until there is something to host.
  delegate::Hosting* hosting() const { return hosting_.get(); }
  void set_hosting(std::shared_ptr<delegate::Hosting> hosting) { hosting_ = std::move(hosting); }
  HostOptions& host_options() { return host_options_; }

  // Sorted by name.
  std::vector<TensorView> Views();
  void Reset();

  // Fails if a kernel keeps state where it cannot be saved.
  void RequireComplete() const;

 private:
  struct Entry {
    TensorInfo info;
    AlignedBytes memory;
    SharedBytes initial;  // Zeros if empty.
    int sized_by = 0;

    void Reset();
  };

  std::map<std::string, Entry> entries_;
  std::map<std::string, std::weak_ptr<graph::Resident>> residents_;
  StringStore strings_;
  uint64_t epoch_ = 0;
  HostOptions host_options_;
  std::shared_ptr<delegate::Hosting> hosting_;
};

}  // namespace twite::runtime
