// Seeded choices, weighted towards the values at which arithmetic goes wrong.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <random>

namespace twite::fuzz {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  // From 0 to `count` - 1; 0 if `count` is.
  int Below(size_t count) { return count == 0 ? 0 : static_cast<int>(Bits() % count); }
  bool OneIn(size_t count) { return Below(count) == 0; }

  template <typename List>
  auto& Pick(List& list) {
    return list[Below(list.size())];
  }

  // A small number, one near `old`, or one near a power of two. It wraps to fit T.
  template <typename T>
  T Integer(T old) {
    static constexpr std::array kPowers = {4, 5, 6, 7, 8, 15, 16, 24, 30, 31, 31, 31, 32, 62, 63};
    const uint64_t nudge = Below(3) - 1;
    switch (Below(6)) {
      case 0:
        return static_cast<T>(static_cast<uint64_t>(old) + (OneIn(2) ? 1 : -1));
      case 1:
        return static_cast<T>((uint64_t{1} << Pick(kPowers)) + nudge);
      case 2:
        return static_cast<T>(OneIn(2) ? nudge - (uint64_t{1} << Pick(kPowers)) : -1 - Below(4));
      case 3:
        return static_cast<T>(Below(70));
      default:
        return static_cast<T>(Below(5));
    }
  }

  float Real(float old) {
    using Float = std::numeric_limits<float>;
    static constexpr std::array kEdges = {0.0F,
                                          1.0F,
                                          0.5F,
                                          1.0F / 128,
                                          1.0F / 256,
                                          1.0F / 32768,
                                          1e-9F,
                                          1e-30F,
                                          3e4F,
                                          3e9F,
                                          1e20F,
                                          Float::max(),
                                          Float::min(),
                                          Float::denorm_min(),
                                          Float::infinity(),
                                          Float::quiet_NaN()};
    static constexpr std::array kFactors = {0.5F, 2.0F, 1.1F, 1e-3F, 1e3F, 1e-6F, 1e6F};
    return (OneIn(2) ? Pick(kEdges) : old * Pick(kFactors)) * (OneIn(8) ? -1.0F : 1.0F);
  }

  // Adds, removes, swaps or changes an element. `change` gives a new one from an old one.
  template <typename List, typename Change>
  void Edit(List& list, const Change& change) {
    const int kind = list.empty() ? 0 : Below(8);
    if (kind == 0) {
      list.insert(list.begin() + Below(list.size() + 1), change(typename List::value_type()));
    } else if (kind == 1) {
      list.erase(list.begin() + Below(list.size()));
    } else if (kind == 2) {
      std::swap(Pick(list), Pick(list));
    } else {
      auto& element = Pick(list);
      element = change(element);
    }
  }

  template <typename List>
  void EditIntegers(List& list) {
    Edit(list, [&](auto old) { return Integer(old); });
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace twite::fuzz
