// Highway's loads and stores of interleaved channels, for any small number of them. For per-set
// source files only.
#pragma once

#include "kernels/simd/target.h"

namespace twite::simd {
namespace {

template <typename D>
HWY_INLINE void LoadChannels(D d, const hn::TFromD<D>* pixels, hn::Vec<D> (&v)[2]) {
  hn::LoadInterleaved2(d, pixels, v[0], v[1]);
}
template <typename D>
HWY_INLINE void LoadChannels(D d, const hn::TFromD<D>* pixels, hn::Vec<D> (&v)[3]) {
  hn::LoadInterleaved3(d, pixels, v[0], v[1], v[2]);
}
template <typename D>
HWY_INLINE void LoadChannels(D d, const hn::TFromD<D>* pixels, hn::Vec<D> (&v)[4]) {
  hn::LoadInterleaved4(d, pixels, v[0], v[1], v[2], v[3]);
}

template <typename D>
HWY_INLINE void StoreChannels(const hn::Vec<D> (&v)[2], D d, hn::TFromD<D>* pixels) {
  hn::StoreInterleaved2(v[0], v[1], d, pixels);
}
template <typename D>
HWY_INLINE void StoreChannels(const hn::Vec<D> (&v)[3], D d, hn::TFromD<D>* pixels) {
  hn::StoreInterleaved3(v[0], v[1], v[2], d, pixels);
}
template <typename D>
HWY_INLINE void StoreChannels(const hn::Vec<D> (&v)[4], D d, hn::TFromD<D>* pixels) {
  hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, pixels);
}

}  // namespace
}  // namespace twite::simd
