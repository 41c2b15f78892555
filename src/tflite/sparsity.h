// Sparse constants. The values form a tree with one level for each axis and then one for each axis
// of a block. A dense level has every child; a compressed one lists the children of each parent.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.h"
#include "tflite/model.h"

namespace twite::tflite {

// Checks that `sparsity` describes a tensor of `shape`, and returns how many values it stores.
int64_t CheckSparsity(const Sparsity& sparsity, const Shape& shape);

// Spreads the stored `values` over a zeroed row-major tensor. `sparsity` must have been checked.
SharedBytes Densify(const Sparsity& sparsity, const Shape& shape, const std::byte* values,
                    size_t element_size);

}  // namespace twite::tflite
