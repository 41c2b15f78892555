#include "sim/boards.h"

#include "base/error.h"

namespace twite::sim {

const Board& BoardFor(std::string_view target) {
  constexpr Tool kArmGcc = {"arm-none-eabi-g++", "gcc-arm-none-eabi"};
  constexpr Tool kArmQemu = {"qemu-system-arm", "qemu-system-arm"};
  // With shift=7 an instruction takes 128 ns, which is 3.2 ticks at 25 MHz and 2.56 at 20 MHz.
  // QEMU's one Cortex-M0 board has 16 KB of RAM, so that code runs on a Cortex-M3.
  // clang-format off
  static constexpr Board kBoards[] = {
      {"cortex-m0", kArmGcc, "-mcpu=cortex-m0 -mthumb -mfloat-abi=soft",
       kArmQemu, "-M mps2-an385 -icount shift=7",
       0, {0x100, 3}, {0x21000000, 16}, 0x40028018, 3.2},
      {"cortex-m4", kArmGcc, "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16",
       kArmQemu, "-M mps2-an386 -icount shift=7",
       0, {0x100, 3}, {0x21000000, 16}, 0x40028018, 3.2},
      {"cortex-m7", kArmGcc, "-mcpu=cortex-m7 -mthumb -mfloat-abi=hard -mfpu=fpv5-d16",
       kArmQemu, "-M mps2-an500 -icount shift=7",
       0, {0x100, 3}, {0x60000000, 16}, 0x40028018, 3.2},
      {"cortex-m33", kArmGcc, "-mcpu=cortex-m33 -mthumb -mfloat-abi=hard -mfpu=fpv5-sp-d16",
       kArmQemu, "-M mps2-an505 -icount shift=7",
       0x10000000, {0x10000100, 3}, {0x80000000, 16}, 0x50302018, 2.56},
      {"cortex-m55", kArmGcc, "-mcpu=cortex-m55 -mthumb -mfloat-abi=hard",
       kArmQemu, "-M mps3-an547 -icount shift=7",
       0, {0x60000000, 128}, {0x68000000, 128}, 0x49302018, 2.56},
      {"riscv32", {"riscv64-unknown-elf-g++", "gcc-riscv64-unknown-elf"},
       "-march=rv32imac -mabi=ilp32 --specs=picolibc.specs",
       {"qemu-system-riscv32", "qemu-system-misc"}, "-M virt -m 256M -bios none -icount shift=0",
       0x80000000, {0x80000100, 127}, {0x88000000, 120}, 0, 1},
      {"portable", {"c++", "g++"}},
  };
  // clang-format on
  for (const Board& board : kBoards) {
    if (board.target == target) return board;
  }
  Fail(StatusCode::kInternal, "there is no board for {}", target);
}

}  // namespace twite::sim
