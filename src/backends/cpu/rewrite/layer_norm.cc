// Each converter spells a normalisation in its own way, so this does not match a pattern. It works
// out what each value is in terms of the input x, its means m and its inverse deviations r.
#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "backends/cpu/math/broadcast.h"
#include "backends/cpu/math/map_step.h"
#include "backends/cpu/math/norms.h"
#include "backends/cpu/rewrite/arithmetic.h"
#include "backends/cpu/rewrite/sweep.h"
#include "kernels/portable/reduce.h"

namespace twite::cpu {
namespace {

using graph::Node;
using Mean = portable::Reduce<portable::FloatAverage, float>;

// How many nodes after its first mean a normalisation may end.
constexpr ptrdiff_t kMaxLength = 40;

struct Term {
  enum Kind {
    kUnknown,
    kZero,
    kScalar,     // `number`.
    kColumns,    // `gain`: any vector with an element for each column, or each channel.
    kLinear,     // (x_count * x + m_count * m) * r * gain + shift, each of the last three optional.
    kSquare,     // Of x - m if `centred`, else of x.
    kVariance,   // The mean of that, plus `number`.
    kDeviation,  // The root of that.
    kFactor,     // r * gain.
  };

  Kind kind = kUnknown;
  int x_count = 0;
  int m_count = 0;
  bool scaled = false;  // By r, which then is for this `centred` and this `number`.
  bool centred = false;
  float number = 0;
  graph::Operand gain;
  graph::Operand shift;

  bool IsBare() const { return kind == kLinear && !scaled && !gain.present() && !shift.present(); }
  bool IsSquarable() const { return IsBare() && x_count == 1 && (m_count == 0 || m_count == -1); }
  bool IsNormalized() const {
    return kind == kLinear && scaled && x_count == 1 && m_count == (centred ? -1 : 0);
  }
};

Term Square(const Term& a) {
  if (a.kind == Term::kZero) return a;
  return a.IsSquarable() ? Term{.kind = Term::kSquare, .centred = a.m_count != 0} : Term();
}

Term Sum(Term a, Term b, int sign) {
  if (b.kind == Term::kZero) return a;
  if (sign > 0 && (b.kind == Term::kColumns || b.kind == Term::kVariance)) std::swap(a, b);
  if (a.kind == Term::kVariance && b.kind == Term::kScalar && sign > 0) {
    a.number += b.number;
    return a;
  }
  if (b.kind != Term::kLinear) return {};
  if (b.shift.present() && (sign < 0 || a.shift.present() || a.kind == Term::kColumns)) return {};
  b.x_count *= sign;
  b.m_count *= sign;
  if (a.kind == Term::kColumns) b.shift = a.gain;
  if (a.kind == Term::kZero || a.kind == Term::kColumns) return b;
  if (a.kind != Term::kLinear || a.scaled != b.scaled || a.centred != b.centred ||
      a.number != b.number || !AreSame(a.gain, b.gain)) {
    return {};
  }
  b.x_count += a.x_count;
  b.m_count += a.m_count;
  if (a.shift.present()) b.shift = a.shift;
  return std::abs(b.x_count) > 1 || std::abs(b.m_count) > 1 ? Term() : b;
}

Term Product(Term a, Term b) {
  if (b.kind == Term::kLinear || a.kind == Term::kColumns) std::swap(a, b);
  if ((a.kind != Term::kLinear && a.kind != Term::kFactor) ||
      (b.kind != Term::kFactor && b.kind != Term::kColumns) || a.shift.present() ||
      (a.scaled && b.scaled) || (a.gain.present() && b.gain.present())) {
    return {};
  }
  if (b.gain.present()) a.gain = b.gain;
  if (b.scaled) std::tie(a.scaled, a.centred, a.number) = std::tie(b.scaled, b.centred, b.number);
  return a;
}

Term AsKind(Term term, Term::Kind from, Term::Kind to) {
  if (term.kind != from) return {};
  term.kind = to;
  term.scaled = to == Term::kFactor;
  return term;
}

class Algebra {
 public:
  Algebra(const graph::Graph& graph, const graph::Value& x, portable::ReduceShape shape)
      : graph_(graph), x_(x), shape_(shape) {}

  // Remembers what it finds.
  Term Evaluate(const Node& node) {
    Term term = TermOf(node);
    if (term.kind == Term::kUnknown) return term;
    const graph::Value& result = node.operands.back();
    if (term.kind != Term::kColumns && graph_.IsWhole(result) && !graph_.buffer(result).overwritten)
      known_[result.buffer] = term;
    return term;
  }

 private:
  Term Known(const graph::Value& value) const {
    if (AreSame(value, x_)) return {.kind = Term::kLinear, .x_count = 1};
    const auto found = known_.find(value.buffer);
    return found != known_.end() && graph_.IsWhole(value) ? found->second : Term();
  }

  // Whether `input` is a dense tensor that lacks the axes of [outer, extent, inner] for which
  // `has` is false. The node's own result lacks the extent unless it is `full`.
  bool LiesAs(const portable::BroadcastShape& shape, int input, bool full,
              const std::array<bool, 3>& has) const {
    const int32_t extents[] = {shape_.outer, full ? shape_.extent : 1, shape_.inner};
    portable::BroadcastShape expected = Flat(1);
    for (int32_t axis = 3, size = 1; axis-- > 0; size *= has[axis] ? extents[axis] : 1) {
      AddLoop(expected, {extents[axis], has[axis] ? size : 0, has[axis] ? size : 0});
    }
    portable::BroadcastShape actual = Flat(1);
    for (const auto& loop : std::span(shape.loops, shape.rank)) {
      AddLoop(actual, {loop.extent, StrideOf(loop, input), StrideOf(loop, input)});
    }
    return actual.rank == expected.rank &&
           std::memcmp(actual.loops, expected.loops, actual.rank * sizeof(actual.loops[0])) == 0;
  }

  // Unknown unless it is broadcast as its kind should be.
  Term Input(const Node& node, const portable::BroadcastShape& shape, int input) const {
    const graph::Operand& operand = node.operands[input];
    if (operand.count() == 1 && graph_.IsConstant(operand)) {
      const float number = graph_.Contents<float>(operand)[0];
      return {.kind = number == 0 ? Term::kZero : Term::kScalar, .number = number};
    }
    const bool full = CountOf(shape) == x_.count();
    const Term term = Known(operand);
    if (term.kind != Term::kUnknown) {
      return LiesAs(shape, input, full, {true, operand.count() == x_.count(), true}) ? term
                                                                                     : Term();
    }
    const bool by_row = shape_.inner == 1;
    if ((by_row && !full) || !LiesAs(shape, input, full, {false, by_row, !by_row}) ||
        graph_.buffer(operand).overwritten) {
      return {};
    }
    return {.kind = Term::kColumns, .gain = operand};
  }

  static Term MeanOf(const Term& term) {
    if (term.IsSquarable()) {
      return term.m_count == 0 ? Term{.kind = Term::kLinear, .m_count = 1} : Term{Term::kZero};
    }
    return AsKind(term, Term::kSquare, Term::kVariance);
  }

  Term TermOf(const Node& node) const {
    using namespace portable;
    if (const auto* mean = node.As<Mean>()) {
      const auto [outer, extent, inner] = mean->shape;
      const bool fits = outer == shape_.outer && extent == shape_.extent && inner == shape_.inner;
      return fits && IsUnbounded(mean->reducer.output) ? MeanOf(Known(node.operands[0])) : Term();
    }
    const std::optional<MapLoops> loops = LoopsOfMap(graph_, node);
    if (!loops || node.operands[0].element != DataType::kFloat32) return {};
    const BroadcastShape& shape = loops->shape;
    if (CountOf(shape) != x_.count() && CountOf(shape) != x_.count() / shape_.extent) return {};
    const Term a = Input(node, shape, 0);
    if (node.As<simd::FloatUnary<SquareRoot>>())
      return AsKind(a, Term::kVariance, Term::kDeviation);
    if (node.As<simd::FloatUnary<InverseSquareRoot>>())
      return AsKind(a, Term::kVariance, Term::kFactor);
    if (node.As<simd::FloatUnary<Negate>>()) return Sum({Term::kZero}, a, -1);
    if (loops->inputs == 1) return {};
    const Term b = Input(node, shape, 1);
    if (node.As<simd::FloatBinary<SquaredDifference>>()) return Square(Sum(a, b, -1));
    if (AsPlain<Add>(&node)) return Sum(a, b, 1);
    if (AsPlain<Subtract>(&node)) return Sum(a, b, -1);
    // Keras keeps the variance, less a correction for rounding, from going below zero.
    if (const auto* floored = node.As<cpu::FloatArithmetic<Subtract>>()) {
      const FloatRange range = floored->operation.range;
      const bool same = a.kind == Term::kVariance && a.number == 0 && b.kind == Term::kZero;
      return same && range.min == 0 && range.max == INFINITY ? a : Term();
    }
    if (AsPlain<Divide>(&node)) return Product(a, AsKind(b, Term::kDeviation, Term::kFactor));
    if (!AsPlain<Multiply>(&node)) return {};
    return AreSame(node.operands[0], node.operands[1]) && b.kind == a.kind ? Square(a)
                                                                           : Product(a, b);
  }

  const graph::Graph& graph_;
  graph::Value x_;
  portable::ReduceShape shape_;
  std::map<graph::BufferId, Term> known_;
};

}  // namespace

void FuseLayerNorm(Sweep& sweep, Node& node) {
  const auto* mean = node.As<Mean>();
  if (mean == nullptr || mean->shape.extent < 2) return;
  const portable::ReduceShape shape = mean->shape;
  const Node* square = sweep.Producer(node.operands[0]);
  const bool of_squares = AsPlain<portable::Multiply>(square) != nullptr &&
                          AreSame(square->operands[0], square->operands[1]);
  const graph::Value x = (of_squares ? square : &node)->operands[0];
  if (!sweep.Steady(x) || x.count() != node.operands[0].count()) return;

  graph::Graph& graph = sweep.graph();
  Algebra algebra(graph, x, shape);
  if (of_squares) algebra.Evaluate(*square);
  std::vector<const Node*> steps;
  Node* last = nullptr;
  Term result;
  Node* const end = &node + std::min(kMaxLength, &graph.nodes.back() + 1 - &node);
  for (Node* next = &node; next != end && sweep.Together(node, *next); ++next) {
    const Term term = sweep.Visible(next) ? algebra.Evaluate(*next) : Term();
    if (term.kind != Term::kUnknown && last == nullptr) steps.push_back(next);
    // A gain or a shift is taken in only if nothing else needs the value without it.
    if (term.IsNormalized() && next->operands.back().count() == x.count() &&
        (last == nullptr || sweep.SoleReader(last->operands.back()) == next)) {
      steps.push_back(last = next);
      result = term;
    }
  }
  if (last == nullptr || (shape.inner != 1 && !result.centred)) return;
  last->operands = {graph::Reading(x), result.gain, result.shift, last->operands.back()};
  InstallNorm(graph, *last, {shape, result.number, result.centred}, sweep.target());
  for (const Node* step : steps) sweep.Changed(*step);
}

}  // namespace twite::cpu
