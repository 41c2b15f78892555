// For the reader: one tensor, with its shape, quantisation and data checked against each other.
#pragma once

#include "tflite/model.h"
#include "tflite/source.h"

namespace twite::tflite {

// Fills in `tensor`, whose index and name are set. `tensor_count` is that of its subgraph.
void ReadTensor(Source& source, const schema::Tensor& stored, bool is_input, int tensor_count,
                Tensor& tensor);

}  // namespace twite::tflite
