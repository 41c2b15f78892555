// What a device's back end implements: which nodes of the core graph it takes, how it compiles and
// runs a piece made of them, and what memory it can share. Every method reports failure by throwing
// Error. See docs/accelerators.md for a guide.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/buffer_importer.h"
#include "base/parameter_cache.h"
#include "graph/graph.h"

namespace twite::backends {

// Claimed nodes, as a graph of their own. Its temporaries and constants are the back end's to
// place.
struct Piece {
  // A whole buffer that the host sees too. It is kOutput in `graph` if written, else kInput.
  struct Edge {
    graph::BufferId buffer = -1;
    bool read = false;  // Whether its contents before the run matter, if only to be kept.
    bool written = false;
  };

  graph::Graph graph;
  std::vector<Edge> edges;
  CacheAccess cache;  // Uploads go through it, so that a context holds equal weights once.
};

// One instance's working memory for a piece. One thread uses it at a time.
class Runner {
 public:
  virtual ~Runner() = default;

  // `edges` has the host's address of each edge, aligned to its elements only. Returns when the
  // written ones hold their results. It stays usable after a failure.
  virtual void Run(std::span<void* const> edges) = 0;

  // A run in stages, which lets a fence start the device. Stage queues the run behind a gate, or
  // gives false if it cannot; until Release opens the gate, the device touches no edge. Then Await
  // is as the end of Run. Abandon may come at any time; it leaves the device idle and, if the gate
  // was never opened, the edges untouched.
  // Only Await may fail, and only it and Abandon may wait for the device.
  virtual bool Stage(std::span<void* const> /*edges*/) { return false; }
  virtual bool Release() { return false; }
  virtual void Await() {}
  virtual void Abandon() {}
};

// A compiled piece. Immutable, and shared by all instances.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual std::unique_ptr<Runner> MakeRunner() const = 0;
  virtual size_t weight_bytes() const = 0;  // On the device.
  virtual size_t arena_bytes() const = 0;   // On the device, for each runner.
};

// One device. Any number of threads may use it.
class Backend : public BufferImporter {
 public:
  // As InstanceOptions::backend spells it: "opencl:0".
  virtual std::string name() const = 0;

  // Why it does not take `node`, or nothing if it does. It is asked only about pure nodes.
  virtual std::string Decline(const graph::Graph& graph, const graph::Node& node) const = 0;

  virtual std::unique_ptr<Executable> Compile(Piece piece) = 0;

  // By default it imports nothing, and copies its edges, which is always right.
  BufferNeeds needs() const override { return {}; }
  std::shared_ptr<void> Import(const RegisteredMemory& /*memory*/) override { return nullptr; }
};

}  // namespace twite::backends
