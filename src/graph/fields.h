// A kernel's parameters as a stream of values, from which firmware source is printed.
#pragma once

#include <cstdint>
#include <type_traits>
#include <typeinfo>

#include "base/reflect.h"

namespace twite::graph {

class FieldSink {
 public:
  // Around the members of a struct or an array.
  virtual void Open() = 0;
  virtual void Close() = 0;

  virtual void Signed(int64_t value) = 0;
  virtual void Unsigned(uint64_t value) = 0;
  virtual void Boolean(bool value) = 0;
  virtual void Real(double value, bool is_float) = 0;
  virtual void Enumerator(const std::type_info& type, int64_t value) = 0;

 protected:
  ~FieldSink() = default;
};

template <typename T>
void SendFields(const T& value, FieldSink& sink) {
  if constexpr (std::is_same_v<T, bool>) {
    sink.Boolean(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    sink.Real(value, std::is_same_v<T, float>);
  } else if constexpr (std::is_signed_v<T>) {
    sink.Signed(value);
  } else if constexpr (std::is_unsigned_v<T>) {
    sink.Unsigned(value);
  } else if constexpr (std::is_enum_v<T>) {
    sink.Enumerator(typeid(T), static_cast<int64_t>(value));
  } else {
    static_assert(!std::is_pointer_v<T>, "a kernel's fields hold no pointers; use an operand");
    sink.Open();
    if constexpr (std::is_array_v<T>) {
      for (const auto& element : value) SendFields(element, sink);
    } else if constexpr (!std::is_empty_v<T>) {
      ForEachField(value, [&](const auto& field) { SendFields(field, sink); });
    }
    sink.Close();
  }
}

}  // namespace twite::graph
