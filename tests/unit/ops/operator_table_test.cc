// docs/operators.md is made here, from the registry. `make operators` rewrites it.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "ops/registry.h"

namespace twite::ops {
namespace {

constexpr const char* kPath = TWITE_SOURCE_DIR "/docs/operators.md";

constexpr DataType kColumns[] = {kFloat32, kFloat16, kInt8, kUInt8, kInt16, kInt32, kInt64, kBool};

constexpr const char* kPreamble = R"(# Operators

Generated from the code by `make operators`.

A dot marks a type that the operator takes for its main operand. Hybrid operators, which have float
activations and integer weights, count as float32. "Any" means that the operator itself sets no limit.
`twite check MODEL` lists what a model lacks, and [the kernel kit](custom-operators.md) can supply it.
"All" targets are the host and every [firmware](firmware.md) target; strings run only on the host.
)";

std::string OtherTypes(TypeSet types) {
  std::string list;
  int count = 0;
  for (int number = 0; number < kDataTypeCount; ++number) {
    const auto type = static_cast<DataType>(number);
    if (!types.Has(type)) continue;
    ++count;
    if (std::ranges::count(kColumns, type) == 0)
      list += Format("{}{}", list.empty() ? "" : ", ", type);
  }
  return count == kDataTypeCount ? "any" : list;
}

std::string_view Targets(TypeSet types) {
  if (!types.Has(kString)) return "all";
  const bool takes_numbers =
      std::ranges::any_of(kColumns, [&](DataType type) { return types.Has(type); });
  return takes_numbers ? "all but for strings" : "host";
}

std::string_view NameOf(const Definition& definition) {
  const OperatorKey& key = definition.key;
  return key.code == Builtin::CUSTOM ? key.custom_name : tflite::Name(key.code);
}

std::string Section(std::string_view title, bool custom) {
  std::map<std::string_view, const Definition*> sorted;
  for (const Definition* definition : AllDefinitions()) {
    if ((definition->key.code == Builtin::CUSTOM) == custom)
      sorted[NameOf(*definition)] = definition;
  }
  std::string text = Format("\n## {}\n\nThere are {}.\n\n| Operator |", title, sorted.size());
  std::string rule = "|---|";
  for (const DataType type : kColumns) {
    text += Format(" {} |", type);
    rule += ":-:|";
  }
  text += Format(" Other types | Targets |\n{}---|---|\n", rule);
  for (const auto& [name, definition] : sorted) {
    text += Format("| `{}` |", name);
    for (const DataType type : kColumns) text += definition->types.Has(type) ? " • |" : " |";
    const std::string others = OtherTypes(definition->types);
    text += others.empty() ? " |" : Format(" {} |", others);
    text += Format(" {} |\n", Targets(definition->types));
  }
  return text;
}

TEST(OperatorTable, IsCurrent) {
  const std::string page =
      kPreamble + Section("Built-in operators", false) + Section("Custom operators", true);
  if (std::getenv("TWITE_REWRITE_DOCS") != nullptr) std::ofstream(kPath) << page;
  std::ostringstream stored;
  stored << std::ifstream(kPath).rdbuf();
  EXPECT_TRUE(stored.str() == page) << kPath << " is out of date; run `make operators`";
}

TEST(OperatorTable, DefinesNoOperatorTwice) {
  std::set<std::string_view> names;
  for (const Definition* definition : AllDefinitions()) {
    EXPECT_TRUE(names.insert(NameOf(*definition)).second) << NameOf(*definition);
  }
}

}  // namespace
}  // namespace twite::ops
