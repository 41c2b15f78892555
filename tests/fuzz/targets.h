// What is fuzzed. A target uses a file as a program would, and aborts on anything other than a
// result or a clean error.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "fuzz/dice.h"
#include "twite/instance.h"

namespace twite::fuzz {

using Bytes = std::span<const std::byte>;

// How much one file may cost. Larger models are compiled but not run, or are refused.
struct Effort {
  uint64_t memory_bytes = 4 << 20;
  int64_t multiply_accumulates = 1 << 20;
  bool every_instruction_set = false;  // Else the file's hash picks one.
};

struct Target {
  std::string_view name;
  // Whether the file was good enough to give a result.
  bool (*use)(Bytes file, const Effort& effort);
  // Keeps the file's structure. It may be null, or give no bytes; any bytes are changed then.
  SharedBytes (*mutate)(Bytes file, Dice& dice);
};

// Exits if there is none of that name.
const Target& FindTarget(std::string_view name);

bool UseModel(Bytes file, const Effort& effort);
bool UsePackage(Bytes file, const Effort& effort);
SharedBytes MutatePackage(Bytes file, Dice& dice);

ModelOptions OptionsFor(const Effort& effort);

// Prints the finding and aborts.
[[noreturn]] void Report(std::string_view finding);

// Whether it is a success. An internal error, or one without a message, is a finding.
bool Succeeded(const Status& status);

}  // namespace twite::fuzz
