// Options tables to and from the structs of tflite/options.h.
#pragma once

#include <any>

#include "tflite/builtin.h"
#include "tflite/source.h"

namespace twite::tflite {

// Verifies and reads whichever options table `op` has. Gives nothing for a table without fields.
std::any ReadOptions(Source& source, const schema::Operator& op, Builtin code);

struct WrittenOptions {
  int tag = 0;  // As a kTag; 0 if there are no options.
  flatbuffers::Offset<schema::Options> table;
};

WrittenOptions WriteOptions(flatbuffers::FlatBufferBuilder& builder, const std::any& options);

}  // namespace twite::tflite
