// Products of matrices that both vary. With one constant matrix on the right, use Conv.
#pragma once

#include <stdint.h>

#include "kernels/portable/conv.h"

namespace twite {
namespace portable {

// [batch, rows, depth] times [batch, depth, columns].
struct MatMulShape {
  int32_t batch;
  int32_t rows;
  int32_t depth;
  int32_t columns;
  bool right_transposed;  // If so, the right side is [batch, columns, depth].

  int32_t depth_stride() const { return right_transposed ? 1 : columns; }
  int32_t column_stride() const { return right_transposed ? depth : 1; }
};

// `Arithmetic` and the scales are as for Conv, with columns for output channels.
template <typename Arithmetic>
struct MatMul {
  MatMulShape shape;
  Arithmetic arithmetic;

  void Run(const typename Arithmetic::Input* left, const typename Arithmetic::Weight* right,
           const typename Arithmetic::Scale* scales, typename Arithmetic::Output* output) const {
    const int32_t depth_stride = shape.depth_stride();
    for (int32_t matrix = 0; matrix < shape.batch; ++matrix) {
      for (int32_t row = 0; row < shape.rows; ++row, left += shape.depth) {
        for (int32_t column = 0; column < shape.columns; ++column) {
          const int32_t first = column * shape.column_stride();
          typename Arithmetic::Sum sum = 0;
          for (int32_t i = 0; i < shape.depth; ++i) {
            sum += arithmetic.Product(left[i], right[first + i * depth_stride]);
          }
          *output++ = arithmetic.Finish(sum, scales, column);
        }
      }
      right += shape.depth * shape.columns;
    }
  }

  int64_t MultiplyAccumulates() const {
    return int64_t{shape.batch} * shape.rows * shape.columns * shape.depth;
  }
};

using FloatMatMul = MatMul<FloatArithmetic>;
using Int8MatMul = MatMul<Int8Arithmetic>;

}  // namespace portable
}  // namespace twite
