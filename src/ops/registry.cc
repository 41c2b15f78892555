#include "ops/registry.h"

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
  for (const Definition* definition : AllDefinitions()) {
    if (definition->key.code != op.code) continue;
    if (op.code != Builtin::CUSTOM || definition->key.custom_name == op.custom_name) {
      return definition;
    }
  }
  return nullptr;
}

}  // namespace twite::ops
