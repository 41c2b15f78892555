#include "tflite/option_fields.h"

#include <cmath>
#include <limits>
#include <typeinfo>

#include "base/error.h"
#include "base/reflect.h"
#include "tflite/options.h"

namespace twite::tflite {
namespace {

template <typename T>
constexpr bool kIsNumber = std::is_arithmetic_v<T> || std::is_enum_v<T>;

struct FieldGetter {
  int remaining;
  std::optional<double> found;

  template <typename T>
  void operator()(const T& field) {
    if constexpr (kIsNumber<T>) {
      if (remaining == 0) found = static_cast<double>(field);
    }
    --remaining;
  }
};

struct FieldSetter {
  std::span<const double> values;
  size_t next = 0;

  template <typename T>
  void operator()(T& field) {
    if (next == values.size()) return;
    const double value = values[next];
    if constexpr (std::is_floating_point_v<T>) {
      field = static_cast<T>(value);
    } else if constexpr (kIsNumber<T>) {
      if (!(std::abs(value) <= std::numeric_limits<int32_t>::max())) return;
      field = static_cast<T>(static_cast<int32_t>(value));
      if (static_cast<double>(field) != value) return;
    } else {
      return;
    }
    ++next;
  }
};

template <typename... Options>
void Get(OptionsList<Options...> /*list*/, const std::any& options, FieldGetter& getter) {
  const auto visit = [&](const auto* table) {
    if (table != nullptr) ForEachField(*table, getter);
  };
  (visit(std::any_cast<Options>(&options)), ...);
}

// `ending` is how the Itanium ABI ends the name of a type in a namespace.
template <typename... Options>
std::any Make(OptionsList<Options...> /*list*/, const std::string& ending, FieldSetter& setter) {
  std::any made;
  const auto visit = [&](auto table) {
    if (!std::string_view(typeid(table).name()).ends_with(ending)) return;
    ForEachField(table, setter);
    made = std::move(table);
  };
  (visit(Options()), ...);
  return made;
}

}  // namespace

std::optional<double> OptionField(const std::any& options, int field) {
  if (field < 0) return {};
  FieldGetter getter = {field};
  Get(AllOptions(), options, getter);
  return getter.found;
}

std::any MakeOptions(std::string_view table, std::span<const double> fields) {
  FieldSetter setter = {fields};
  std::any options = Make(AllOptions(), Format("{}{}E", table.size(), table), setter);
  if (!options.has_value()) Fail(StatusCode::kInvalidArgument, "there is no table {}", table);
  if (setter.next < fields.size()) {
    Fail(StatusCode::kInvalidArgument, "field {} of {} cannot be {}", setter.next, table,
         fields[setter.next]);
  }
  return options;
}

}  // namespace twite::tflite
