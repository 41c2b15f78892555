#include "twite/attributes.h"

#include <algorithm>
#include <numeric>

#include "base/format.h"
#include "tflite/printable.h"

namespace twite {
namespace {

// A rule merges two values, or finds them in conflict, and tells whether one covers the other.
struct Equal {
  template <typename T>
  static std::optional<T> Merge(const T& first, const T& second) {
    return first == second ? std::optional(first) : std::nullopt;
  }
  template <typename T>
  static bool Covers(const T& offer, const T& need) {
    return offer == need;
  }
};

struct AtLeast {
  static std::optional<size_t> Merge(size_t first, size_t second) {
    return std::max(first, second);
  }
  static bool Covers(size_t offer, size_t need) { return offer >= need; }
};

struct Multiple {
  static std::optional<size_t> Merge(size_t first, size_t second) {
    size_t multiple = 0;
    if (first == 0 || second == 0 ||
        __builtin_mul_overflow(first / std::gcd(first, second), second, &multiple)) {
      return std::nullopt;
    }
    return multiple;
  }
  static bool Covers(size_t offer, size_t need) {
    return offer != 0 && need != 0 && offer % need == 0;
  }
};

struct Padding : Multiple {
  static bool Covers(size_t offer, size_t need) { return need != 0 && offer >= need; }
};

template <typename Visit>
void ForEachField(const Visit& visit) {
  visit("buffer_type", &Attributes::buffer_type, Equal());
  visit("fence_type", &Attributes::fence_type, Equal());
  visit("alignment", &Attributes::alignment, Multiple());
  visit("padding", &Attributes::padding, Padding());
  visit("offset", &Attributes::offset, Equal());
  visit("size", &Attributes::size, AtLeast());
  visit("host_coherent", &Attributes::host_coherent, Equal());
  visit("prefer_host_coherent", &Attributes::prefer_host_coherent, Equal());
  visit("host_cached", &Attributes::host_cached, Equal());
  visit("prefer_host_cached", &Attributes::prefer_host_cached, Equal());
}

std::string Spell(const std::string& text) { return Format("\"{}\"", tflite::Printable(text)); }
std::string Spell(size_t number) { return std::to_string(number); }
std::string Spell(bool flag) { return flag ? "true" : "false"; }

}  // namespace

Reconciliation Merge(const Attributes& first, const Attributes& second) {
  Reconciliation result;
  ForEachField([&](const char*, auto field, auto rule) {
    if (!(first.*field) || !(second.*field)) {
      result.merged.*field = first.*field ? first.*field : second.*field;
      return;
    }
    result.merged.*field = rule.Merge(*(first.*field), *(second.*field));
    if (!(result.merged.*field)) result.conflict.*field = second.*field;
  });
  return result;
}

Attributes Uncovered(const Attributes& offer, const Attributes& needs) {
  Attributes uncovered;
  ForEachField([&](const char*, auto field, auto rule) {
    if (needs.*field && !(offer.*field && rule.Covers(*(offer.*field), *(needs.*field)))) {
      uncovered.*field = needs.*field;
    }
  });
  return uncovered;
}

std::string ToString(const Attributes& attributes) {
  std::string text;
  ForEachField([&](const char* name, auto field, auto) {
    if (!(attributes.*field)) return;
    text += Format("{}{}: {}", text.empty() ? "" : ", ", name, Spell(*(attributes.*field)));
  });
  return "{" + text + "}";
}

}  // namespace twite
