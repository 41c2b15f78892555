// The OpenCL C that comes before every kernel. It needs OpenCL 1.2's embedded profile and no more:
// no 64-bit integers, images or subgroups.
#pragma once

namespace twite::opencl {

inline constexpr char kPrelude[] = R"cl(
#define UNROLL _Pragma("unroll")

// Tensors are read and written four elements at a time. `lanes` of them exist, and a load repeats
// the last of those, so nothing touches memory beyond a tensor.
#define LANES(total, first) ((total) % 4 == 0 ? 4 : min(4, (total) - (first)))
#define LOAD_ALIGNED(type, at) (*(global const type*)(at))
#define LOAD_UNALIGNED(type, at) vload4(0, at)
#define LOAD(how, type, at, lanes)     \
  ((lanes) == 4 ? LOAD_##how(type, at) \
                : (type)((at)[0], (at)[(lanes) > 1], (at)[(lanes) - 1], (at)[(lanes) - 1]))
#define STORE_ALIGNED(type, at, value) *(global type*)(at) = value
#define STORE_UNALIGNED(type, at, value) vstore4(value, 0, at)
#define STORE(how, type, at, value, lanes) \
  if (lanes == 4) {                        \
    STORE_##how(type, at, value);          \
  } else {                                 \
    (at)[0] = value.x;                     \
    if (lanes > 1) (at)[1] = value.y;      \
    if (lanes > 2) (at)[2] = value.z;      \
  }

// Finds this work-item's cell (x, y) of the grid, which is walked in strips, and which of the
// cell's SPLITS it is. An item beyond the grid repeats a cell and emits nothing.
//
// No kernel returns early, and only an innermost loop may differ in length between work-items.
// That keeps a GPU's lanes together, and PoCL 3.1 compiles either of the two wrongly.
#define CELLS (GROUP_SIZE / SPLITS)
#define SPLIT_STRIDE (GRID_X == 1 ? 1 : CELLS)
#define LOCATE                                                                                  \
  const int item = get_local_id(0);                                                             \
  const int split = item / SPLIT_STRIDE % SPLITS;                                               \
  const int cell = (int)get_group_id(0) * CELLS + (GRID_X == 1 ? item / SPLITS : item % CELLS); \
  const int raw_x = cell / (STRIP * GRID_Y) * STRIP + cell % STRIP;                             \
  const bool active = raw_x < GRID_X && !*skip;                                                 \
  const int x = min(raw_x, GRID_X - 1);                                                         \
  const int y = cell / STRIP % GRID_Y

// Gives each of a cell's splits the combination of all their values, always in one order.
#define JOIN_SPLITS(shared, value, COMBINE)                                     \
  if (SPLITS > 1) {                                                             \
    shared[item] = value;                                                       \
    for (int reach = SPLITS / 2; reach > 0; reach /= 2) {                       \
      barrier(CLK_LOCAL_MEM_FENCE);                                             \
      const int partner = item + reach * SPLIT_STRIDE;                          \
      if (split < reach) shared[item] = COMBINE(shared[item], shared[partner]); \
    }                                                                           \
    barrier(CLK_LOCAL_MEM_FENCE);                                               \
    value = shared[item - split * SPLIT_STRIDE];                                \
    barrier(CLK_LOCAL_MEM_FENCE);                                               \
  }
#define SUM_OF(a, b) ((a) + (b))
#define LARGER_OF(a, b) ((a) < (b) ? (b) : (a))
#define SMALLER_OF(a, b) ((b) < (a) ? (b) : (a))

// Unlike clamp, it keeps a NaN.
float4 clip(float4 value, float low, float high) {
  value = LARGER_OF(value, (float4)(low));
  return SMALLER_OF(value, (float4)(high));
}

// The functions of kernels/portable/requantize.h, bit for bit. No factor here is INT_MIN twice.
int4 high_multiply(int4 a, int4 b) {
  const uint4 low = as_uint4(a) * as_uint4(b);
  return as_int4((as_uint4(mul_hi(a, b)) << 1) + (((low >> 30) + 1) >> 1));
}

// `exponent` is at most 31.
int4 rounding_shift(int4 value, int4 exponent) {
  const int4 mask = as_int4(((uint4)(1) << as_uint4(exponent)) - 1);
  return (value >> exponent) - ((value & mask) > (mask >> 1) - (value < 0));
}

int4 saturating_shift(int4 value, int4 exponent) {
  const int4 shifted = as_int4(as_uint4(value) << as_uint4(exponent));
  return (shifted >> exponent) == value ? shifted : (value >> 31) ^ INT_MAX;
}

int4 rescale(int4 value, int4 mantissa, int4 shift) {
  const int4 high = high_multiply(saturating_shift(value, max(shift, (int4)(0))), mantissa);
  return rounding_shift(high, max(-shift, (int4)(0)));
}

int4 to_range(int4 value, int zero_point, int low, int high) {
  return clamp(value, (int4)(low - zero_point), (int4)(high - zero_point)) + zero_point;
}

// Some compilers define the macro of every extension that they know, so the host has a say.
#if defined(HAS_KHRONOS_DOT) && defined(__opencl_c_integer_dot_product_input_4x8bit)
#define dot_bytes(a, b) dot(a, b)
#elif defined(HAS_ARM_DOT) && defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define dot_bytes(a, b) arm_dot(a, b)
#else
int dot_bytes(char4 a, char4 b) {
  const short4 products = convert_short4(a) * convert_short4(b);
  return products.x + products.y + products.z + products.w;
}
#endif
)cl";

}  // namespace twite::opencl
