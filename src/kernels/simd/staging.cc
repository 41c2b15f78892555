#include "kernels/simd/staging.h"

#include "kernels/simd/dot/interleave.h"
#include "kernels/simd/dot/partial.h"

namespace twite::simd {
namespace {

// Overruns by less than a vector.
HWY_INLINE uint8_t* Fill(ByteVector fill, ptrdiff_t bytes, uint8_t* output) {
  for (ptrdiff_t done = 0; done < bytes; done += kVectorBytes) {
    hn::StoreU(fill, Bytes(), output + done);
  }
  return output + bytes;
}

template <bool kWidens>
HWY_INLINE uint8_t* Copy(const uint8_t* input, uint8_t flip, ptrdiff_t bytes, uint8_t* output) {
  constexpr ptrdiff_t kSize = kWidens ? 2 : 1;
  constexpr ptrdiff_t kStep = kVectorBytes / kSize;
  const hn::CappedTag<uint8_t, kStep> codes;
  const auto store = [&](hn::Vec<decltype(codes)> some, ptrdiff_t at) {
    some = hn::Xor(some, hn::Set(codes, flip));
    if constexpr (kWidens) {
      const auto wide = hn::PromoteTo(hn::ScalableTag<uint16_t>(), some);
      hn::StoreU(hn::BitCast(Bytes(), wide), Bytes(), output + at * kSize);
    } else {
      hn::StoreU(some, Bytes(), output + at);
    }
  };
  ptrdiff_t done = 0;
  for (; bytes - done >= kStep; done += kStep) store(hn::LoadU(codes, input + done), done);
  if (done == bytes) return output + bytes * kSize;
  if (kLanes < 16 && done > 0) {
    // Without masked loads, overlapping the last whole step is much quicker.
    store(hn::LoadU(codes, input + bytes - kStep), bytes - kStep);
  } else {
    const ByteVector tail = LoadFirst(input + done, static_cast<int>(bytes - done));
    store(hn::LoadU(codes, reinterpret_cast<const uint8_t*>(&tail)), done);
  }
  return output + bytes * kSize;
}

template <bool kWidens>
HWY_INLINE void CopyRowsAs(const CopyRowsJob job, uint8_t* output) {
  const ByteVector fill = kWidens
                              ? hn::BitCast(Bytes(), hn::Set(Int32s(), job.image.fill * 0x10001))
                              : hn::Set(Bytes(), job.image.fill);
  const auto pad = [&](ptrdiff_t codes) { output = Fill(fill, codes * (kWidens ? 2 : 1), output); };
  const ptrdiff_t pitch = job.before + job.width + job.after;
  const int32_t end = job.first_row + job.rows;
  const int32_t first_inside = HWY_MIN(HWY_MAX(job.first_row, 0), end);
  const int32_t end_inside = HWY_MAX(HWY_MIN(end, job.image.count), first_inside);

  pad((first_inside - job.first_row) * pitch);
  const uint8_t* row = job.image.data + ptrdiff_t{first_inside} * job.image.pitch;
  if (job.width == pitch && pitch == job.image.pitch) {
    output = Copy<kWidens>(row, job.image.flip, (end_inside - first_inside) * pitch, output);
  } else {
    for (int32_t y = first_inside; y < end_inside; ++y, row += job.image.pitch) {
      pad(job.before);
      output = Copy<kWidens>(row, job.image.flip, job.width, output);
      pad(job.after);
    }
  }
  pad((end - end_inside) * pitch);
}

void CopyRows(const CopyRowsJob& job, uint8_t* output) {
  if (kWidensLayers && job.widens) return CopyRowsAs<kWidensLayers>(job, output);
  CopyRowsAs<false>(job, output);
}

// Interleaving works within 16-byte blocks; this deals the words out so that it comes out in order.
HWY_INLINE ByteVector DealWords(ByteVector bytes) {
  if constexpr (kLanes == 4) return bytes;
  alignas(kVectorBytes) static constexpr int32_t kOrders[2][16] = {
      {0, 2, 4, 6, 1, 3, 5, 7}, {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};
  const auto order = hn::SetTableIndices(Int32s(), kOrders[kLanes / 16]);
  return hn::BitCast(Bytes(), hn::TableLookupLanes(hn::BitCast(Int32s(), bytes), order));
}

// Four rows of one plane. A row outside the image is read from one inside, and then masked.
struct Plane {
  const uint8_t* rows[4];
  IntVector keep;
  IntVector toggle;
};

// Interleaves a vector of each row, or with kHalf only the first half of it.
template <bool kMasked, bool kHalf, typename Load>
HWY_INLINE void Interleave(const Plane& plane, const Load& load, uint8_t* output) {
  ByteVector rows[4];
  TWITE_UNROLL
  for (int i = 0; i < 4; ++i) rows[i] = DealWords(load(plane.rows[i]));
  TWITE_UNROLL
  for (int quarter = 0; quarter < (kHalf ? 2 : 4); ++quarter) {
    IntVector words = InterleaveQuarter(rows[0], rows[1], rows[2], rows[3], quarter);
    if constexpr (kMasked) words = hn::Xor(hn::And(words, plane.keep), plane.toggle);
    hn::StoreU(hn::BitCast(Bytes(), words), Bytes(), output + quarter * kVectorBytes);
  }
}

template <bool kMasked>
HWY_INLINE void InterleavePlane(const InterleaveRowsJob& job, const Plane& plane, uint8_t* output) {
  const ptrdiff_t whole = job.run_bytes / kVectorBytes * kVectorBytes;
  const int rest = job.run_bytes % kVectorBytes;
  const ptrdiff_t end = ptrdiff_t{job.runs} * job.input_run_pitch;
  for (ptrdiff_t run = 0; run < end; run += job.input_run_pitch, output += job.output_run_pitch) {
    for (ptrdiff_t done = 0; done < whole; done += kVectorBytes) {
      const auto load = [&](const uint8_t* row) { return hn::LoadU(Bytes(), row + run + done); };
      Interleave<kMasked, false>(plane, load, output + 4 * done);
    }
    const auto load_rest = [&](const uint8_t* row) { return LoadFirst(row + run + whole, rest); };
    if (rest > kVectorBytes / 2) {
      Interleave<kMasked, false>(plane, load_rest, output + 4 * whole);
    } else if (rest > 0) {
      Interleave<kMasked, true>(plane, load_rest, output + 4 * whole);
    }
  }
}

void InterleaveRows(const InterleaveRowsJob& given, uint8_t* output) {
  const InterleaveRowsJob job = given;
  const int spread = kWidensLayers && job.widens ? 2 : 1;
  const ByteVector fill = hn::BitCast(
      Bytes(), hn::Set(hn::ScalableTag<uint16_t>(), job.image.fill * (spread == 2 ? 1 : 0x101)));
  for (int32_t index = 0; index < job.planes; ++index) {
    Plane plane;
    uint32_t keep = 0;
    uint32_t toggle = 0;
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int32_t y = job.base_row + job.first_rows[index] +
                        HWY_MIN(i / spread, job.rows_needed - 1) * job.row_step;
      const bool inside = y >= 0 && y < job.image.count;
      const ptrdiff_t nearest = HWY_MIN(HWY_MAX(y, 0), job.image.count - 1);
      plane.rows[i] = job.image.data + nearest * job.image.pitch;
      if (i % spread != 0) continue;
      keep |= (inside ? 0xffU : 0U) << (8 * i);
      toggle |= uint32_t{inside ? job.image.flip : job.image.fill} << (8 * i);
    }
    plane.keep = hn::Set(Int32s(), static_cast<int32_t>(keep));
    plane.toggle = hn::Set(Int32s(), static_cast<int32_t>(toggle));

    output = Fill(fill, job.before, output);
    if (keep == ~0U && toggle == 0) {
      InterleavePlane<false>(job, plane, output);
    } else {
      InterleavePlane<true>(job, plane, output);
    }
    output = Fill(fill, job.after, output + ptrdiff_t{job.runs} * job.output_run_pitch);
  }
}

}  // namespace

template <>
const StagingKernels& CompiledFor<StagingKernels, kTargetIsa>() {
  static constexpr StagingKernels kKernels = {CopyRows, InterleaveRows};
  return kKernels;
}

}  // namespace twite::simd
