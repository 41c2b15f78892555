// Integer rounding, for a numerator that is not negative.
#pragma once

#include <type_traits>

namespace twite {

template <typename T>
constexpr T DivideRoundingUp(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0);
}

template <typename T>
constexpr T RoundUp(T value, std::type_identity_t<T> multiple) {
  return DivideRoundingUp(value, multiple) * multiple;
}

}  // namespace twite
