// Builds a program for a board, and runs it there.
#pragma once

#include <string>
#include <vector>

#include "codegen/assets.h"
#include "sim/boards.h"

namespace twite::sim {

struct BuildOptions {
  // For the model: "gcc" or "clang". Empty means Clang for Helium, whose code GCC 12 handles
  // poorly.
  std::string compiler;
  std::string flags;                 // Added to the compiler's, separated by spaces.
  std::vector<std::string> sources;  // Of kernels written with the kit.
  std::string keep;                  // A folder to work in, in place of a temporary one.
  double timeout_seconds = 600;
};

struct Execution {
  std::string results;   // The contents of results.bin.
  std::string warnings;  // The compiler's.
};

// `files` has model.cpp, which is measured, and harness.cpp, which is not and which includes the
// board's source. The program must write results.bin.
Execution BuildAndRun(const Board& board, const codegen::Files& files, const BuildOptions& options);

// The source that harness.cpp includes.
inline std::string BoardSource(const Board& board) {
  return board.emulated() ? "qemu.cpp" : "host.cpp";
}

}  // namespace twite::sim
