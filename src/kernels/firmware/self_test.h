// Test data that the host and a device can both make, so that it takes no flash.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace twite {
namespace firmware {

// A linear congruential generator. Other types may be indices or counts, and get zeros.
struct Noise {
  uint32_t state = 1;

  uint32_t Next() { return state = state * 1664525U + 1013904223U; }

  void Draw(int8_t& value) { value = static_cast<int8_t>(Next() >> 24); }
  void Draw(uint8_t& value) { value = static_cast<uint8_t>(Next() >> 24); }
  void Draw(int16_t& value) { value = static_cast<int16_t>(Next() >> 16); }
  void Draw(float& value) { value = static_cast<float>(static_cast<int8_t>(Next() >> 24)) / 128; }

  template <typename T>
  void Fill(T* values, size_t count) {
    for (size_t i = 0; i < count; ++i) Draw(values[i]);
  }
};

// 32-bit FNV-1a.
inline uint32_t Checksum(const void* data, size_t bytes, uint32_t hash = 2166136261U) {
  for (size_t i = 0; i < bytes; ++i)
    hash = (hash ^ static_cast<const uint8_t*>(data)[i]) * 16777619U;
  return hash;
}

// Whether every `stride`-th value is within `tolerance` of the next expected one.
inline bool IsNear(const float* values, size_t stride, const float* expected, size_t count,
                   float tolerance) {
  for (size_t i = 0; i < count; ++i) {
    const float difference = values[i * stride] - expected[i];
    // An infinity or a NaN on the host says nothing about the device.
    if (expected[i] - expected[i] != 0) continue;
    if (!(difference <= tolerance && -difference <= tolerance)) return false;
  }
  return true;
}

}  // namespace firmware
}  // namespace twite
