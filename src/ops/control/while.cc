// WHILE, in the first of three forms that fits: unrolled, if its trip count is known and small; as
// a loop, if no shape changes from one trip to the next; or else unrolled in full, with a guard on
// each condition that depends on the input data.
#include <algorithm>

#include "graph/control.h"
#include "graph/movement.h"
#include "ops/control/calls.h"
#include "ops/lowering.h"
#include "ops/registry.h"
#include "ops/working_copy.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

using enum graph::Control::Kind;

constexpr int64_t kSmallLoopOperators = 128;
// Limits on unrolling in full, which keep an endless loop from taking all time and memory.
constexpr int64_t kMaxUnrolledOperators = 100'000;
constexpr size_t kMaxUnrolledConstantBytes = size_t{1} << 30;

class Loop {
 public:
  explicit Loop(const Context& context)
      : lowering_(context.lowering()),
        builder_(context.builder()),
        options_(CallOptions<tflite::WhileOptions>(context)),
        body_(lowering_.model().subgraphs[options_.body_subgraph_index]) {
    Require(body_.inputs.size() == body_.outputs.size() &&
                std::ssize(body_.inputs) == context.input_count(),
            "the body takes {} values and gives {}, but the node has {}", body_.inputs.size(),
            body_.outputs.size(), context.input_count());
  }

  std::vector<Value> Lower(const std::vector<Value>& initial) {
    for (const auto form : {&Loop::UnrollIfSmall, &Loop::Roll}) {
      values_ = initial;
      if (lowering_.Attempt([&] { return (this->*form)(); })) return values_;
    }
    values_ = initial;
    Unroll();
    return values_;
  }

 private:
  Value Condition() {
    const std::vector<Value> results = lowering_.Inline(options_.cond_subgraph_index, values_);
    Require(results.size() == 1, "the condition gives {} values; it must give one", results.size());
    RequireScalar(results[0], "condition", kBool);
    return results[0];
  }

  std::vector<Value> Body() { return lowering_.Inline(options_.body_subgraph_index, values_); }

  bool Holds(const Value& constant) const { return builder_.Contents<uint8_t>(constant)[0] != 0; }

  bool UnrollIfSmall() {
    const int64_t start = lowering_.work();
    while (lowering_.work() - start <= kSmallLoopOperators) {
      const Value condition = Condition();
      if (!builder_.Fold(condition)) return false;
      if (!Holds(condition)) return true;
      values_ = Body();
    }
    return false;
  }

  bool Roll() {
    // Values that the body only hands on need no carrier, and so stay constant if they are.
    std::vector<size_t> carried;
    for (size_t i = 0; i < values_.size(); ++i) {
      if (body_.outputs[i] == body_.inputs[i] && !IsWrittenByBody(body_.inputs[i])) continue;
      const Value carrier = graph::AddCarrier(builder_, values_[i]);
      graph::CopyInto(builder_, values_[i], carrier);
      values_[i] = carrier;
      carried.push_back(i);
    }
    graph::AddControl(builder_, kLoop);
    graph::AddControl(builder_, kBreakUnless, Condition());
    std::vector<Value> next = Body();
    for (const size_t i : carried) {
      if (next[i].shape != values_[i].shape || next[i].element != values_[i].element) return false;
      // A result that lies in a carrier must be set aside before any carrier changes.
      if (builder_.graph().buffer(next[i]).overwritten) next[i] = Snapshot(builder_, next[i]);
    }
    for (const size_t i : carried) graph::CopyInto(builder_, next[i], values_[i]);
    graph::AddControl(builder_, kEndLoop);
    return true;
  }

  bool IsWrittenByBody(int tensor) const {
    return std::ranges::any_of(body_.operators, [&](const tflite::Operator& op) {
      return std::ranges::count(op.outputs, tensor) > 0;
    });
  }

  // Guessing that a loop goes on as long again as it is known to finds its length in a few plans.
  void Unroll() {
    const int64_t start = lowering_.work();
    size_t constant_bytes = 0;
    int64_t known_trips = 0;
    for (int64_t trips = 0;; ++trips) {
      const size_t first_buffer = builder_.mark().buffers;
      if (!lowering_.guessed()) known_trips = trips;
      const bool room = lowering_.work() - start <= kMaxUnrolledOperators &&
                        constant_bytes <= kMaxUnrolledConstantBytes;
      const char guess = static_cast<char>(room && trips < 2 * known_trips + 4);
      if (!Holds(lowering_.Specialize(Condition(), {&guess, 1}))) return;
      if (!room) {
        Unsupported(
            "shapes in the loop change, so it must be unrolled, and it has not ended after {} "
            "trips; the limit is {} operators and {} MiB of constants",
            trips, kMaxUnrolledOperators, kMaxUnrolledConstantBytes >> 20);
      }
      values_ = Body();

      for (const Value& value : values_) builder_.Fold(value);
      for (const graph::Buffer& buffer :
           std::span(builder_.graph().buffers).subspan(first_buffer)) {
        constant_bytes += buffer.data.size();
      }
    }
  }

  Lowering& lowering_;
  graph::Builder& builder_;
  tflite::WhileOptions options_;
  const tflite::Subgraph& body_;
  std::vector<Value> values_;
};

void LowerWhile(const Context& context) {
  SetResults(context, Loop(context).Lower(Arguments(context)));
}

}  // namespace

Definitions LoopOperators() {
  static constexpr Definition kDefinitions[] = {{Builtin::WHILE, LowerWhile, TypeSet::Any()}};
  return kDefinitions;
}

}  // namespace twite::ops
