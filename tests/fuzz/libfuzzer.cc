// The targets under libFuzzer: twite_fuzz --target=NAME [libFuzzer's options] FOLDER...
#include <algorithm>

#include "fuzz/mutator.h"
#include "fuzz/targets.h"

namespace twite::fuzz {
namespace {

const Target* target = nullptr;

Bytes View(const uint8_t* data, size_t size) { return std::as_bytes(std::span(data, size)); }

// 0 if there is nothing, or no room.
size_t Deliver(const SharedBytes& result, uint8_t* out, size_t room) {
  if (result.size() > room) return 0;
  std::ranges::copy(result.span(), reinterpret_cast<std::byte*>(out));
  return result.size();
}

}  // namespace

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

// libFuzzer leaves options with two dashes alone.
int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  constexpr std::string_view kOption = "--target=";
  std::string_view name;
  for (const std::string_view argument : std::span(*arguments, *count)) {
    if (argument.starts_with(kOption)) name = argument.substr(kOption.size());
  }
  target = &FindTarget(name);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->use(View(data, size), {});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned int seed) {
  Dice dice(seed);
  if (target->mutate != nullptr && !dice.OneIn(8)) {
    if (const size_t made = Deliver(target->mutate(View(data, size), dice), data, room))
      return made;
  }
  return LLVMFuzzerMutate(data, size, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                 size_t second_size, uint8_t* out, size_t room, unsigned int seed) {
  if (target->mutate != MutateModel || !Dice(seed).OneIn(8)) return 0;
  return Deliver(SpliceModels(View(first, first_size), View(second, second_size)), out, room);
}

}  // extern "C"

}  // namespace twite::fuzz
