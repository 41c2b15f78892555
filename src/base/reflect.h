// Visiting the fields of a plain struct, so that its declaration is the only list of them.
//
// Works for aggregates of 1 to kMaxReflectedFields fields. A field may be a scalar, a pointer, a
// class such as std::vector, another aggregate or a C array; the last two are passed whole, for the
// visitor to descend into. Not supported: base classes, references, bit-fields, anonymous unions,
// and fields that cannot be initialised from `{}`. Names are not known.
#pragma once

#include <type_traits>

namespace twite {

inline constexpr int kMaxReflectedFields = 24;

// Counts by offering ever more initialisers. Each is `{}`, which fills exactly one field, even if
// that is an array.
template <typename T>
consteval int FieldCount() {
  static_assert(std::is_aggregate_v<T> && !std::is_empty_v<T>);
#define TWITE_FOUR \
  {}, {}, {}, {}
#define TWITE_TWELVE TWITE_FOUR, TWITE_FOUR, TWITE_FOUR
#define TWITE_ACCEPTS(...) static_cast<int>(requires { T{__VA_ARGS__}; })
#define TWITE_NEXT_FOUR(...)                                             \
  (TWITE_ACCEPTS(__VA_ARGS__, {}) + TWITE_ACCEPTS(__VA_ARGS__, {}, {}) + \
   TWITE_ACCEPTS(__VA_ARGS__, {}, {}, {}) + TWITE_ACCEPTS(__VA_ARGS__, TWITE_FOUR))
  return TWITE_ACCEPTS({}) + TWITE_NEXT_FOUR({}) + TWITE_NEXT_FOUR({}, TWITE_FOUR) +
         TWITE_NEXT_FOUR({}, TWITE_FOUR, TWITE_FOUR) + TWITE_NEXT_FOUR({}, TWITE_TWELVE) +
         TWITE_NEXT_FOUR({}, TWITE_TWELVE, TWITE_FOUR) +
         TWITE_NEXT_FOUR({}, TWITE_TWELVE, TWITE_FOUR, TWITE_FOUR);
#undef TWITE_NEXT_FOUR
#undef TWITE_ACCEPTS
#undef TWITE_TWELVE
#undef TWITE_FOUR
}

// Calls `visit` with a reference to each field of `aggregate`, in order of declaration.
template <typename T, typename Visit>
constexpr void ForEachField(T& aggregate, Visit&& visit) {
  constexpr int kCount = FieldCount<std::remove_cv_t<T>>();
  static_assert(kCount <= kMaxReflectedFields);
#define TWITE_VISIT_FIELDS(count, ...)                           \
  if constexpr (kCount == (count)) {                             \
    auto& [__VA_ARGS__] = aggregate;                             \
    [&](auto&... fields) { (visit(fields), ...); }(__VA_ARGS__); \
  }
  TWITE_VISIT_FIELDS(1, a)
  TWITE_VISIT_FIELDS(2, a, b)
  TWITE_VISIT_FIELDS(3, a, b, c)
  TWITE_VISIT_FIELDS(4, a, b, c, d)
  TWITE_VISIT_FIELDS(5, a, b, c, d, e)
  TWITE_VISIT_FIELDS(6, a, b, c, d, e, f)
  TWITE_VISIT_FIELDS(7, a, b, c, d, e, f, g)
  TWITE_VISIT_FIELDS(8, a, b, c, d, e, f, g, h)
  TWITE_VISIT_FIELDS(9, a, b, c, d, e, f, g, h, i)
  TWITE_VISIT_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  TWITE_VISIT_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  TWITE_VISIT_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  TWITE_VISIT_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  TWITE_VISIT_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  TWITE_VISIT_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  TWITE_VISIT_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  TWITE_VISIT_FIELDS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  TWITE_VISIT_FIELDS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  TWITE_VISIT_FIELDS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  TWITE_VISIT_FIELDS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  TWITE_VISIT_FIELDS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  TWITE_VISIT_FIELDS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  TWITE_VISIT_FIELDS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  TWITE_VISIT_FIELDS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
#undef TWITE_VISIT_FIELDS
}

}  // namespace twite
