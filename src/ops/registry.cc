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
  for (auto found = std::ranges::lower_bound(kByCode, op.code, {}, code_of);
       found != kByCode.end() && code_of(*found) == op.code; ++found) {
    if (op.code != Builtin::CUSTOM || (*found)->key.custom_name == op.custom_name) return *found;
  }
  return nullptr;
}

}  // namespace twite::ops
