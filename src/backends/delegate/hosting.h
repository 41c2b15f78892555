// The delegates and LiteRT-style kernels of one instance and its siblings.
//
// Hosted code sees the file graph, as a TfLiteContext for each subgraph, and delegates claim nodes
// there. Lowering then makes each hosted node one step, and treats the rest as in any model. Those
// steps point back here, so a plan that has them serves this instance alone.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "backends/delegate/claimed_lowering.h"

namespace twite::delegate {

class Hosting {
 public:
  struct Setting {
    std::shared_ptr<const tflite::Model> model;
    std::span<const KernelRegistration> kit_kernels;
    StringPool& strings;
    int threads = 1;
    // Called when the plans made so far must no longer run.
    std::function<void()> invalidate;
  };

  // Calls `init` of each kernel. The delegates in `options` are for the caller to apply.
  Hosting(Setting setting, const HostOptions& options);
  ~Hosting();

  Environment& environment() { return environment_; }
  HostedGraph& graph(int subgraph) { return *environment_.graphs[subgraph]; }
  bool has_delegates() const { return !delegates_.empty(); }

  void SetInputShapes(int subgraph, const std::vector<Shape>& shapes);

  // See Host::Apply.
  void Apply(const Delegate& delegate);
  void RemoveDelegates();

  // Applies the delegates again if the request's shapes call for that, then sets its claims.
  void Claim(ops::LoweringRequest& request);

 private:
  void Refresh();
  void Undo();
  void Invalidate();
  void Propagate(const Delegate& delegate);
  void Offer(const Delegate& delegate);

  // Declared first, as all that they have made must be freed before they are.
  std::vector<Delegate> retained_;
  std::vector<Delegate> delegates_;
  Environment environment_;
  PlannedClaims claims_{environment_};
  std::span<const KernelRegistration> kit_kernels_;
  std::function<void()> invalidate_;
  bool has_kernels_ = false;

  std::map<int, std::vector<Shape>> input_shapes_;  // Of each subgraph that is an entry point.
  bool outdated_ = false;                           // The delegates must be applied again.
  uint64_t version_ = 0;
};

}  // namespace twite::delegate
