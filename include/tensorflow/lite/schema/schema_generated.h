// The operator codes, under the names that LiteRT's schema gives them. The schema's tables are not
// here: a program that reads the FlatBuffer itself generates them with flatc.
#pragma once

#include <cstdint>

#include "tensorflow/lite/schema/builtin_list.inc"

namespace tflite {

enum BuiltinOperator : int32_t {
#define TWITE_ENUMERATOR(name) BuiltinOperator_##name,
  TFLITE_BUILTIN_LIST(TWITE_ENUMERATOR)
#undef TWITE_ENUMERATOR
};

inline const char* const* EnumNamesBuiltinOperator() {
#define TWITE_NAME(name) #name,
  static const char* const kNames[] = {TFLITE_BUILTIN_LIST(TWITE_NAME) nullptr};
#undef TWITE_NAME
  return kNames;
}

#define TWITE_ONE(name) +1
constexpr BuiltinOperator BuiltinOperator_MIN = BuiltinOperator_ADD;
constexpr auto BuiltinOperator_MAX =
    static_cast<BuiltinOperator>(-1 TFLITE_BUILTIN_LIST(TWITE_ONE));
#undef TWITE_ONE

// Empty for an unknown code.
inline const char* EnumNameBuiltinOperator(BuiltinOperator code) {
  return code < BuiltinOperator_MIN || code > BuiltinOperator_MAX
             ? ""
             : EnumNamesBuiltinOperator()[code];
}

}  // namespace tflite
