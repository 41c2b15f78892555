// Counter-based random numbers (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"), and
// the distributions that TensorFlow makes from them.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/lookup.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// Each turns a counter into random words, in place.
inline void Philox(uint32_t key0, uint32_t key1, uint32_t (&words)[4]) {
  for (int32_t round = 0; round < 10; ++round, key0 += 0x9E3779B9U, key1 += 0xBB67AE85U) {
    const uint64_t first = uint64_t{0xD2511F53U} * words[0];
    const uint64_t second = uint64_t{0xCD9E8D57U} * words[2];
    words[0] = static_cast<uint32_t>(second >> 32) ^ words[1] ^ key0;
    words[1] = static_cast<uint32_t>(second);
    words[2] = static_cast<uint32_t>(first >> 32) ^ words[3] ^ key1;
    words[3] = static_cast<uint32_t>(first);
  }
}

inline void ThreeFry(uint32_t key0, uint32_t key1, uint32_t (&words)[4]) {
  const uint8_t rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  const uint32_t keys[3] = {key0, key1, key0 ^ key1 ^ 0x1BD11BDAU};
  for (uint32_t round = 0;; ++round) {
    if (round % 4 == 0) {
      words[0] += keys[round / 4 % 3];
      words[1] += keys[(round / 4 + 1) % 3] + round / 4;
    }
    if (round == 20) return;
    const uint32_t rotation = rotations[round % 8];
    words[0] += words[1];
    words[1] = (words[1] << rotation | words[1] >> (32 - rotation)) ^ words[0];
  }
}

// The state is a key, a counter and, if it has three words, the counter's upper half, for which
// the key otherwise stands in. `next` may be the same memory.
struct RandomBits {
  int32_t count;  // Of 32-bit words.
  int32_t state_words;
  bool three_fry;
  uint64_t advance;  // What is added to the counter.

  void Run(const uint64_t* state, uint64_t* next, uint32_t* output) const {
    const uint64_t key = state[0];
    const uint64_t upper = state[state_words == 3 ? 2 : 0];
    uint64_t counter = state[1];
    for (int32_t done = 0; done < count; ++counter) {
      uint32_t words[4] = {static_cast<uint32_t>(counter), static_cast<uint32_t>(counter >> 32),
                           static_cast<uint32_t>(upper), static_cast<uint32_t>(upper >> 32)};
      (three_fry ? ThreeFry : Philox)(static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32),
                                      words);
      for (int32_t i = 0; i < (three_fry ? 2 : 4) && done < count; ++i) output[done++] = words[i];
    }
    for (int32_t i = 0; i < state_words; ++i) next[i] = state[i] + (i == 1 ? advance : 0);
  }
};

// In [0, 1).
inline float UnitInterval(uint32_t bits) {
  return static_cast<float>(bits & 0x7FFFFFU) / static_cast<float>(0x800000);
}

// Uniform numbers, or normal ones by the Box-Muller transform, which reads whole pairs of words.
struct RandomFloats {
  int32_t count;
  bool normal;

  void Run(const uint32_t* bits, float* output) const {
    for (int32_t i = 0; i < count; ++i) {
      if (!normal) {
        output[i] = UnitInterval(bits[i]);
        continue;
      }
      const float radius = sqrtf(-2 * logf(Max(UnitInterval(bits[i & ~1]), 1e-7F)));
      const float angle = 6.2831853F * UnitInterval(bits[i | 1]);
      output[i] = radius * (i % 2 == 0 ? sinf(angle) : cosf(angle));
    }
  }
};

// Draws classes by the softmax of each row's finite logits, with two words for each draw. A row
// that has none gives `classes`.
struct Multinomial {
  int32_t rows;
  int32_t classes;
  int32_t draws;

  // `totals` is scratch, with an entry for each class.
  void Run(const float* logits, const uint32_t* bits, double* totals, int32_t* output) const {
    for (int32_t row = 0; row < rows; ++row, logits += classes) {
      float highest = -INFINITY;
      for (int32_t i = 0; i < classes; ++i) {
        if (isfinite(logits[i])) highest = Max(highest, logits[i]);
      }
      double total = 0;
      for (int32_t i = 0; i < classes; ++i) {
        const double logit = static_cast<double>(logits[i]) - static_cast<double>(highest);
        totals[i] = total += isfinite(logits[i]) ? exp(logit) : 0;
      }
      for (int32_t draw = 0; draw < draws; ++draw, bits += 2) {
        const uint64_t mantissa = uint64_t{bits[0] & 0xFFFFFU} << 32 | bits[1];
        *output++ = UpperBound(totals, classes, ldexp(static_cast<double>(mantissa), -52) * total);
      }
    }
  }
};

}  // namespace portable
}  // namespace twite
