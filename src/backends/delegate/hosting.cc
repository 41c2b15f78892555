#include "backends/delegate/hosting.h"

#include <algorithm>
#include <atomic>

namespace twite::delegate {
namespace {

// Plans are cached by it, and outlive their hosts, so no two hosts may share a version.
uint64_t NewVersion() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

bool ClaimsEverything(const Delegate& delegate) {
  return (FlagsOf(*delegate.get()) & kTfLiteDelegateFlagsHintFullyDelegatedToSingleDelegate) != 0;
}

}  // namespace

Hosting::Hosting(Setting setting, const HostOptions& options)
    : environment_{std::move(setting.model), setting.strings, Reports(options.warn)},
      kit_kernels_(setting.kit_kernels),
      invalidate_(std::move(setting.invalidate)),
      version_(NewVersion()) {
  for (const HostedKernel& kernel : options.kernels) {
    if (!kernel.registration) Fail(StatusCode::kInvalidArgument, "a hosted kernel is null");
  }
  const tflite::Model& model = *environment_.model;
  for (int index = 0; index < std::ssize(model.subgraphs); ++index) {
    environment_.graphs.push_back(
        std::make_unique<HostedGraph>(environment_, index, options.kernels, setting.threads));
    has_kernels_ |= std::ranges::any_of(graph(index).nodes(), &Node::hosted);
    if (index > 0 && std::ranges::count(model.signatures, index, &Signature::subgraph) == 0) {
      continue;
    }
    std::vector<Shape>& shapes = input_shapes_[index];
    for (const int input : graph(index).file().inputs) {
      shapes.push_back(graph(index).file().tensors[input].shape);
    }
  }
  for (const auto& graph : environment_.graphs) graph->Start();
}

// A delegate's kernel may use other subgraphs until it is freed.
Hosting::~Hosting() {
  for (const auto& graph : environment_.graphs) {
    while (!graph->nodes().empty()) graph->nodes().pop_back();
  }
}

void Hosting::SetInputShapes(int subgraph, const std::vector<Shape>& shapes) {
  if (input_shapes_[subgraph] == shapes) return;
  input_shapes_[subgraph] = shapes;
  outdated_ |= std::ranges::any_of(delegates_, NeedsStaticShapes);
}

void Hosting::Invalidate() {
  version_ = NewVersion();
  if (invalidate_) invalidate_();
}

void Hosting::Undo() {
  Invalidate();
  for (const auto& graph : environment_.graphs) graph->Undo();
}

void Hosting::RemoveDelegates() {
  delegates_.clear();
  outdated_ = false;
  Undo();
}

// The file's shapes are only hints, so even a delegate for dynamic shapes is shown the true ones.
void Hosting::Propagate(const Delegate& delegate) {
  const bool strict = NeedsStaticShapes(delegate) && !ClaimsEverything(delegate);
  for (const auto& [subgraph, shapes] : input_shapes_) {
    std::string dynamic;
    try {
      dynamic = PropagateShapes(environment_, subgraph, shapes, kit_kernels_);
    } catch (const Error&) {
      if (strict) throw;
    }
    if (strict && !dynamic.empty()) {
      Unsupported("{} takes only static shapes, but those of {} depend on the input data",
                  Describe(delegate), dynamic);
    }
  }
}

void Hosting::Offer(const Delegate& delegate) {
  Invalidate();
  const Status status = Catch([&] {
    for (const auto& graph : environment_.graphs) {
      if (graph->skippable()) continue;
      const size_t first = graph->nodes().size();
      environment_.applying = &delegate;
      environment_.refusal = {};
      environment_.reports.Call(Describe(delegate), "Prepare", [&] {
        const TfLiteStatus given = PrepareDelegate(*delegate.get(), graph->context());
        return environment_.refusal.ok() ? given : kTfLiteError;
      });
      environment_.applying = nullptr;
      // With static shapes there is nothing to wait for, and a failure can still fall back.
      for (size_t i = first; NeedsStaticShapes(delegate) && i < graph->nodes().size(); ++i) {
        graph->nodes()[i].Prepare(graph->nodes()[i].shapes());
      }
    }
  });
  environment_.applying = nullptr;
  if (status.ok()) return;
  RemoveDelegates();
  Fail(StatusCode::kRunFailed, "{}; the model is left on the CPU", status.message());
}

// If the shapes are at fault, the delegates stay on the list, for the next try.
void Hosting::Refresh() {
  if (!outdated_) return;
  Undo();
  const std::vector<Delegate> all = delegates_;
  for (const Delegate& delegate : all) {
    Propagate(delegate);
    Offer(delegate);
  }
  outdated_ = false;
}

void Hosting::Apply(const Delegate& delegate) {
  if (delegate.get() == nullptr) Fail(StatusCode::kInvalidArgument, "the delegate is null");
  Refresh();
  Propagate(delegate);
  retained_.push_back(delegate);
  Offer(delegate);
  const std::vector<int>& plan = graph(0).plan();
  if (ClaimsEverything(delegate) && (plan.size() != 1 || !graph(0).nodes()[plan[0]].delegated())) {
    outdated_ = true;
    Refresh();
    Unsupported("{} says that it takes whole models, but has left a part of this one",
                Describe(delegate));
  }
  delegates_.push_back(delegate);
}

void Hosting::Claim(ops::LoweringRequest& request) {
  SetInputShapes(request.subgraph, request.input_shapes);
  Refresh();
  const bool any = has_kernels_ || std::ranges::any_of(environment_.graphs, [](const auto& graph) {
                     return graph->nodes().size() > graph->file().operators.size();
                   });
  request.claims = any ? &claims_ : nullptr;
  request.claims_version = any ? version_ : 0;
}

}  // namespace twite::delegate
