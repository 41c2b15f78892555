// Hash tables. They cannot change once imported, so each becomes a pair of sorted constants.
#include <algorithm>
#include <numeric>

#include "graph/movement.h"
#include "kernels/portable/lookup.h"
#include "ops/indexing/gather.h"
#include "ops/lowering.h"
#include "ops/math/elementwise.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

// Integers, or the handles of strings.
Value AsKeys(graph::Builder& builder, Value value) {
  if (value.element == kString) value.element = kInt32;
  return Cast(builder, value, kInt64);
}

struct Found {
  Value rows;
  Value hits;
};

Found FindRows(graph::Builder& builder, const Value& queries, const Value& keys, const Value& table,
               const Value& fallback) {
  const Shape row = Extents(table.shape, 1, table.rank());
  Found found = {builder.Temporary({table.element, Joined(queries.shape, row)}),
                 builder.Temporary({kUInt8, queries.shape})};
  builder.Call(portable::FindRows{static_cast<int32_t>(queries.count()), table.dim(0),
                                  static_cast<int32_t>(ElementCount(row)),
                                  BitsPerElement(table.element) / 8},
               AsKeys(builder, queries), AsKeys(builder, keys), table,
               graph::Broadcast(builder, fallback, row), found.rows, found.hits);
  return found;
}

// The table is two inputs, with the keys in rising order.
void LowerLookup(const Context& context) {
  const Value queries = context.Input(0, "vector of queries", 1);
  const Value keys = InputLike(context, 1);
  const Value table = context.RawInput(2);
  Require(table.rank() >= 1 && keys.shape == Shape{table.dim(0)},
          "the keys are {} and the values {}; each key needs one row", keys.shape, table.shape);
  const Found found = FindRows(context.builder(), queries, keys, table,
                               ZeroElement(context.builder(), table.element));
  context.SetOutput(0, found.rows);
  context.SetOutput(1, found.hits);
}

void LowerHashtable(const Context& context) {
  const int32_t id = context.options<tflite::HashtableOptions>().table_id;
  context.SetOutput(0, context.lowering().resources().Handle(Format("table {}", id)).View({1}));
}

// The resource that holds the keys or the values of the table at input 0.
std::string PartName(const Context& context, std::string_view part) {
  return Format("{} of {}", part, context.lowering().resources().NameOf(context.Input(0)));
}

Value Part(const Context& context, std::string_view part) {
  const std::string name = PartName(context, part);
  Value value = context.lowering().resources().Find(name);
  Require(context.builder().graph().IsConstant(value),
          "the table is used, but no HASHTABLE_IMPORT has filled it");
  return value;
}

// Only a table's first import counts, and within it the first of equal keys.
void LowerImport(const Context& context) {
  graph::Builder& builder = context.builder();
  Resources& resources = context.lowering().resources();
  if (resources.Find(PartName(context, "keys")).present()) return;
  const Value keys = context.Input(1);
  const Value values = context.Input(2);
  Require(keys.shape == values.shape, "the keys are {} and the values {}; the shapes must be equal",
          keys.shape, values.shape);
  const Value numbers = AsKeys(builder, keys);
  if (!builder.Fold(numbers) || !builder.Fold(values)) {
    Unsupported("the table's contents depend on the input data; they must be constant");
  }
  const auto key_at = [all = builder.Contents<int64_t>(numbers)](int32_t i) { return all[i]; };
  const auto count = static_cast<int32_t>(keys.count());
  std::vector<int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key_at);
  const auto same_key = [&](int32_t a, int32_t b) { return key_at(a) == key_at(b); };
  order.erase(std::unique(order.begin(), order.end(), same_key), order.end());
  for (const auto& [part, given] : {std::pair("keys", keys), std::pair("values", values)}) {
    const Value sorted = Gather(builder, given.View({count}), builder.Constant(order), 0);
    builder.Fold(sorted);
    resources.Set(PartName(context, part), sorted);
  }
}

void LowerFind(const Context& context) {
  const Value keys = Part(context, "keys");
  const Value values = Part(context, "values");
  const Value queries = context.Input(1, "tensor of keys", keys.element);
  const Value fallback = context.Input(2, "default", values.element);
  Require(fallback.count() > 0, "the default is empty");
  context.SetOutput(0, FindRows(context.builder(), queries, keys, values, fallback.View({})).rows);
}

void LowerSize(const Context& context) {
  context.SetOutput(0, Scalar(context.builder(), Part(context, "keys").count()).View({1}));
}

}  // namespace

Definitions TableOperators() {
  constexpr TypeSet kKeys = {kString, kInt32, kInt64};
  static constexpr Definition kDefinitions[] = {
      {Builtin::HASHTABLE_LOOKUP, LowerLookup, {kInt32}},
      {Builtin::HASHTABLE, LowerHashtable, {kResource}, -1},
      {Builtin::HASHTABLE_IMPORT, LowerImport, kKeys, 1},
      {Builtin::HASHTABLE_FIND, LowerFind, kKeys, 1},
      {Builtin::HASHTABLE_SIZE, LowerSize, {kResource}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
