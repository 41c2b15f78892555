#include "ops/registry.h"

#include <algorithm>

namespace twite::ops {

#define TWITE_OPERATORS(table) Definitions table();
#include "ops/families.inc"
#undef TWITE_OPERATORS

const std::vector<const Definition*>& AllDefinitions() {
  static const std::vector<const Definition*> kAll = [] {
    std::vector<const Definition*> all;
    for (const Definitions table : {
#define TWITE_OPERATORS(table) table(),
#include "ops/families.inc"
#undef TWITE_OPERATORS
         }) {
      for (const Definition& definition : table) all.push_back(&definition);
    }
    return all;
  }();
  return kAll;
}

const Definition* FindDefinition(const tflite::Operator& op) {
  const auto code_of = [](const Definition* definition) { return definition->key.code; };
  static const std::vector<const Definition*> kByCode = [&] {
    std::vector<const Definition*> sorted = AllDefinitions();
    std::ranges::stable_sort(sorted, {}, code_of);
    return sorted;
  }();
  for (const Definition* definition : std::ranges::equal_range(kByCode, op.code, {}, code_of)) {
    if (op.code != Builtin::CUSTOM || definition->key.custom_name == op.custom_name) {
      return definition;
    }
  }
  return nullptr;
}

}  // namespace twite::ops
