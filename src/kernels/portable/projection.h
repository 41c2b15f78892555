// Locality-sensitive hashing, which the format defines by FarmHash's 64-bit fingerprint.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

namespace twite {
namespace portable {

// For at least four bytes, on a little-endian machine.
class Fingerprint {
 public:
  static uint64_t Of(const uint8_t* bytes, size_t size) {
    if (size > 64) return OfLong(bytes, size);
    const uint8_t* end = bytes + size;
    const uint64_t factor = kC + 2 * uint64_t{size};
    if (size < 8) return Mix(size + (Load(bytes, 4) << 3), Load(end - 4, 4), factor);
    if (size <= 16) {
      const uint64_t head = Load(bytes) + kC;
      const uint64_t tail = Load(end - 8);
      return Mix(Rotate(tail, 37) * factor + head, (Rotate(head, 25) + tail) * factor, factor);
    }
    const uint64_t head = Load(bytes) * (size <= 32 ? kB : kC);
    const Pair outer = Stir(head, Load(bytes + 8), Load(end - 8) * factor, Load(end - 16) * kC, kC);
    const uint64_t mixed = Mix(outer.first, outer.second, factor);
    if (size <= 32) return mixed;
    const Pair inner =
        Stir(Load(bytes + 16) * factor, Load(bytes + 24), (outer.first + Load(end - 32)) * factor,
             (mixed + Load(end - 24)) * factor, head);
    return Mix(inner.first, inner.second, factor);
  }

 private:
  struct Pair {
    uint64_t first;
    uint64_t second;
  };

  static constexpr uint64_t kA = 0xC3A5C85C97CB3127U;
  static constexpr uint64_t kB = 0xB492B66FBE98F273U;
  static constexpr uint64_t kC = 0x9AE16A3B2F90404FU;

  static uint64_t Load(const uint8_t* bytes, size_t size = 8) {
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
  }
  static uint64_t Rotate(uint64_t word, int32_t by) { return word >> by | word << (64 - by); }
  static uint64_t Spread(uint64_t word) { return word ^ word >> 47; }

  static uint64_t Mix(uint64_t u, uint64_t v, uint64_t factor) {
    return Spread((v ^ Spread((u ^ v) * factor)) * factor) * factor;
  }

  static Pair Stir(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t seed) {
    return {Rotate(a + b, 43) + Rotate(c, 30) + d, a + Rotate(b + seed, 18) + c};
  }

  // Takes in 32 bytes.
  static Pair Absorb(const uint8_t* bytes, uint64_t a, uint64_t b) {
    const uint64_t head = a + Load(bytes);
    const uint64_t body = head + Load(bytes + 8) + Load(bytes + 16);
    const uint64_t tail = Load(bytes + 24);
    return {body + tail, Rotate(b + head + tail, 21) + Rotate(body, 44) + head};
  }

  // Goes by blocks of 64 bytes, of which the last ends with the input and has other constants.
  static uint64_t OfLong(const uint8_t* bytes, size_t size) {
    uint64_t x = 81 * kC + Load(bytes);
    uint64_t y = 81 * kB + 113;
    uint64_t z = Spread(y * kC + 113) * kC;
    Pair v = {};
    Pair w = {};
    uint64_t factor = kB;
    for (size_t done = 0; done < size; done += 64) {
      const bool last = size - done <= 64;
      const uint8_t* block = bytes + (last ? size - 64 : done);
      const uint64_t weight = last ? 9 : 1;
      if (last) {
        factor += (z & 0xFF) << 1;
        w.first += (size - 1) & 63;
        v.first += w.first;
        w.first += v.first;
      }
      const uint64_t turned =
          Rotate(x + y + v.first + Load(block + 8), 37) * factor ^ w.second * weight;
      y = Rotate(y + v.second + Load(block + 48), 42) * factor + v.first * weight +
          Load(block + 40);
      x = Rotate(z + w.first, 33) * factor;
      z = turned;
      v = Absorb(block, v.second * factor, z + w.first);
      w = Absorb(block + 32, x + w.second, y + Load(block + 16));
    }
    return Mix(Mix(v.first, w.first, factor) + Spread(y) * kA + z,
               Mix(v.second, w.second, factor) + x, factor);
  }
};

// A seed gives one bit: the sign of the weighted sum of the items' fingerprints. Each output is
// `bits` of those, after a number that tells the outputs apart if `numbered`.
struct HashProjection {
  int32_t outputs;
  int32_t bits;
  bool numbered;
  int32_t items;
  int32_t item_bytes;

  // `weights` may be absent. `key` is scratch for a seed and an item.
  void Run(const float* seeds, const uint8_t* input, const float* weights, uint8_t* key,
           uint32_t* output) const {
    const size_t size = static_cast<size_t>(item_bytes);
    for (int32_t i = 0; i < outputs; ++i) {
      output[i] = numbered ? static_cast<uint32_t>(i) : 0;
      for (int32_t bit = 0; bit < bits; ++bit) {
        memcpy(key, seeds++, sizeof(float));
        double sum = 0;
        for (int32_t item = 0; item < items; ++item) {
          memcpy(key + sizeof(float), input + static_cast<size_t>(item) * size, size);
          const auto hash = static_cast<int64_t>(Fingerprint::Of(key, sizeof(float) + size));
          sum += static_cast<double>(hash) *
                 static_cast<double>(weights != nullptr ? weights[item] : 1);
        }
        output[i] = output[i] << 1 | (sum > 0 ? 1 : 0);
      }
    }
  }
};

}  // namespace portable
}  // namespace twite
