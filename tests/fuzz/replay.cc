// The targets without libFuzzer, in any build: twite_replay TARGET MUTATIONS FILE...
//
// Uses each file on every instruction set, and then that many seeded mutants of it. Prints how many
// gave a result and how many an error. With TWITE_LAST_MUTANT=PATH, each is saved before its use.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/format.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "io/file.h"

namespace twite::fuzz {
namespace {

SharedBytes Mutate(const Target& target, const SharedBytes& file, Dice& dice) {
  if (target.mutate != nullptr && !dice.OneIn(4)) {
    if (SharedBytes mutant = target.mutate(file.span(), dice); !mutant.empty()) return mutant;
  }
  std::vector<uint8_t> bytes(file.size());
  std::ranges::copy(file.span(), reinterpret_cast<std::byte*>(bytes.data()));
  dice.EditIntegers(bytes);
  return SharedBytes::Copy(std::as_bytes(std::span(bytes)));
}

void Replay(const Target& target, int mutations, std::span<char*> paths) {
  constexpr Effort kForMutants = {.memory_bytes = 64 << 20, .multiply_accumulates = 1 << 24};
  const char* last_mutant = std::getenv("TWITE_LAST_MUTANT");
  std::array<int, 2> counts = {};
  for (const char* path : paths) {
    const SharedBytes file = MapFile(path);
    target.use(file.span(), {.every_instruction_set = true});
    Dice dice(file.size());
    for (int trial = 0; trial < mutations; ++trial) {
      SharedBytes mutant = Mutate(target, file, dice);
      while (dice.OneIn(2)) mutant = Mutate(target, mutant, dice);
      if (last_mutant != nullptr) io::WriteFile(last_mutant, AsText(mutant.span()));
      ++counts[target.use(mutant.span(), kForMutants) ? 0 : 1];
    }
  }
  std::puts(Format("{} results, {} errors", counts[0], counts[1]).c_str());
}

}  // namespace
}  // namespace twite::fuzz

int main(int count, char** arguments) {
  if (count < 4) twite::fuzz::Report("usage: twite_replay TARGET MUTATIONS FILE...");
  twite::fuzz::Replay(twite::fuzz::FindTarget(arguments[1]), std::stoi(arguments[2]),
                      std::span(arguments, count).subspan(3));
}
