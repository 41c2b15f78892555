#include <flatbuffers/flexbuffers.h>

#include <type_traits>

#include "base/reflect.h"
#include "fuzz/mutator.h"
#include "tflite/options.h"

namespace twite::fuzz {
namespace {

struct FieldMutator {
  template <typename T>
  void operator()(T& field) {
    if (skipped-- != 0) return;
    if constexpr (std::is_same_v<T, bool>) {
      field = !field;
    } else if constexpr (std::is_enum_v<T>) {
      field = static_cast<T>(dice.Below(std::is_same_v<T, DataType> ? kDataTypeCount : 6));
    } else if constexpr (std::is_integral_v<T>) {
      field = dice.Integer(field);
    } else if constexpr (std::is_floating_point_v<T>) {
      field = dice.Real(field);
    } else if constexpr (std::is_same_v<T, std::vector<float>>) {
      dice.Edit(field, [&](float old) { return dice.Real(old); });
    } else {
      dice.EditIntegers(field);
    }
  }

  Dice& dice;
  int skipped;
};

template <typename... Options>
void MutateTable(tflite::OptionsList<Options...> /*list*/, std::any& options, Dice& dice) {
  const auto mutate = [&]<typename Table>(Table* table) {
    if (table != nullptr) ForEachField(*table, FieldMutator{dice, dice.Below(FieldCount<Table>())});
  };
  (mutate(std::any_cast<Options>(&options)), ...);
}

// Copies a FlexBuffer value, with some of its numbers changed. Each is stored in as few bytes as it
// needs, so no change in place could make it large.
void Rebuild(flexbuffers::Reference value, size_t odds, Dice& dice, flexbuffers::Builder& out) {
  if (value.IsMap()) {
    const flexbuffers::Map map = value.AsMap();
    const size_t start = out.StartMap();
    for (size_t i = 0; i < map.size(); ++i) {
      if (dice.OneIn(8 * odds * map.size())) continue;
      out.Key(map.Keys()[i].AsKey());
      Rebuild(map.Values()[i], odds * map.size(), dice, out);
    }
    out.EndMap(start);
  } else if (value.IsUntypedVector()) {
    const flexbuffers::Vector list = value.AsVector();
    const size_t start = out.StartVector();
    for (size_t i = 0; i < list.size(); ++i) Rebuild(list[i], odds * list.size(), dice, out);
    out.EndVector(start, false, false);
  } else if (value.IsString()) {
    out.String(value.AsString().str());
  } else if (value.IsFloat()) {
    out.Float(dice.OneIn(odds) ? dice.Real(value.AsFloat()) : value.AsFloat());
  } else {
    out.Int(dice.OneIn(odds) ? dice.Integer(value.AsInt64()) : value.AsInt64());
  }
}

SharedBytes MutateCustomOptions(const SharedBytes& options, Dice& dice) {
  const auto* start = reinterpret_cast<const uint8_t*>(options.data());
  std::vector<uint8_t> bytes(start, start + options.size());
  if (!dice.OneIn(4) && flexbuffers::VerifyBuffer(bytes.data(), bytes.size())) {
    flexbuffers::Builder out;
    Rebuild(flexbuffers::GetRoot(bytes), 1, dice, out);
    out.Finish();
    bytes = out.GetBuffer();
  } else if (bytes.size() >= 4 && bytes.size() % 4 == 0 && dice.OneIn(2)) {  // A C struct, perhaps.
    const int32_t word = dice.Integer(1);
    std::memcpy(&bytes[size_t{4} * dice.Below(bytes.size() / 4)], &word, 4);
  } else {
    dice.EditIntegers(bytes);
  }
  return SharedBytes::Copy(std::as_bytes(std::span(bytes)));
}

}  // namespace

void MutateOptions(tflite::Operator& op, Dice& dice) {
  if (!op.custom_options.empty()) {
    op.custom_options = MutateCustomOptions(op.custom_options, dice);
  } else if (dice.OneIn(30)) {
    op.options.reset();
  } else {
    MutateTable(tflite::AllOptions(), op.options, dice);
  }
}

}  // namespace twite::fuzz
