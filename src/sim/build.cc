#include "sim/build.h"

#include <filesystem>
#include <optional>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "io/file.h"
#include "io/text.h"

namespace twite::sim {
namespace {

constexpr Tool kClang = {"clang++-19", "clang-19"};
constexpr std::string_view kCommonFlags =
    "-std=c++14 -O2 -Wall -Wextra -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections "
    "-ffp-contract=off";
// The exit status of codegen/assets/sim/qemu.cpp after a processor fault.
constexpr int kFaultStatus = 3;
constexpr size_t kShownOutput = 4000;

std::vector<std::string> Words(std::string_view text) {
  std::vector<std::string> words = Split(io::Trim(text), ' ');
  std::erase(words, "");
  return words;
}

// GCC picks the wrong C library if it sees two values of one option, so the user's replace these.
std::string BoardFlags(const Board& board, std::string_view user_flags) {
  std::string flags;
  for (const std::string& flag : Words(board.flags)) {
    const size_t equals = flag.find('=');
    const bool replaced = equals != std::string::npos &&
                          user_flags.find(flag.substr(0, equals + 1)) != std::string_view::npos;
    if (!replaced) flags += flag + ' ';
  }
  return flags.append(kCommonFlags);
}

std::string LinkerScript(const Board& board) {
  const auto hex = [](int64_t address) { return Format("{:#x}", address); };
  return codegen::FillTemplate("sim/link.ld.in", {{"VECTORS", hex(board.vectors)},
                                                  {"CODE", hex(board.code.start)},
                                                  {"CODE_END", hex(board.code.end())},
                                                  {"RAM", hex(board.ram.start)},
                                                  {"RAM_END", hex(board.ram.end())}});
}

class Builder {
 public:
  Builder(const Board& board, const BuildOptions& options, std::string folder)
      : board_(board),
        options_(options),
        folder_(std::move(folder)),
        clang_(options.compiler == "clang" ||
               (options.compiler.empty() && board.target == "cortex-m55")),
        flags_(Format("{} {}", BoardFlags(board, options.flags), options.flags)) {}

  void RequireInstalled() const {
    if (clang_ && board_.emulated() && !board_.is_arm()) {
      Fail(StatusCode::kInvalidArgument, "the simulator builds for {} with GCC only",
           board_.target);
    }
    std::vector<Tool> tools = {board_.compiler};
    if (clang_) tools.push_back(kClang);
    if (board_.emulated()) tools.push_back(board_.emulator);
    RequireTools(tools);
    if (board_.emulated() && !FileOfCompiler(board_.is_arm() ? "libc.a" : "picolibc.specs")) {
      Unsupported("the simulator needs a C library for {}, from Debian's package {}", board_.target,
                  board_.is_arm() ? "libnewlib-arm-none-eabi" : "picolibc-riscv64-unknown-elf");
    }
  }

  // Gives the warnings.
  std::string Build() const {
    const std::string gcc = Format("{} {}", board_.compiler.program, flags_);
    std::vector<std::string> compile =
        Words((clang_ ? Format("{} {}", kClang.program, flags_) : gcc) + " -I. -c");
    if (clang_ && board_.is_arm()) {
      // Debian's lib/ is a link, so the headers are found beside it and not above its target.
      const std::string library = *FileOfCompiler("libc.a");
      compile.insert(compile.end(), {"--target=arm-none-eabi", "-fshort-enums", "-isystem",
                                     library.substr(0, library.rfind("/lib/")) + "/include"});
    }
    std::vector<std::string> sources = {"model.cpp"};
    for (const std::string& path : options_.sources) {
      sources.push_back(std::filesystem::absolute(path).string());
    }
    std::string warnings;
    std::string objects;
    for (size_t i = 0; i < sources.size(); ++i) {
      std::vector<std::string> command = compile;
      command.insert(command.end(), {sources[i], "-o", Format("model{}.o", i)});
      warnings += Compile(command);
      objects += command.back() + ' ';
    }
    Compile(
        Words(Format("{} -O1 -ffreestanding -DCOUNTER={} -c harness.cpp", gcc, board_.counter)));
    Compile(Words(
        Format("{} harness.o {} -o program {}", gcc, objects,
               board_.emulated() ? "-nostdlib -T link.ld -Wl,--gc-sections -lm -lc -lgcc" : "")));
    return warnings;
  }

  void Run() const {
    const std::string command =
        board_.emulated()
            ? Format("{} {} -nodefaults -nic none -display none -semihosting -kernel program",
                     board_.emulator.program, board_.machine)
            : "./program";
    const Finished run = RunProcess(Words(command), folder_, options_.timeout_seconds);
    if (run.status == 0) return;
    if (run.status == kFaultStatus) Fail(StatusCode::kRunFailed, "the processor took a fault");
    Fail(StatusCode::kRunFailed, "the simulation ended with status {}:\n{}", run.status,
         run.output.substr(0, kShownOutput));
  }

 private:
  std::optional<std::string> FileOfCompiler(std::string_view name) const {
    const std::string path(io::Trim(
        Compile({std::string(board_.compiler.program), Format("-print-file-name={}", name)})));
    return path == name ? std::nullopt : std::optional(path);
  }

  std::string Compile(const std::vector<std::string>& command) const {
    Finished finished = RunProcess(command, folder_, options_.timeout_seconds);
    finished.output.resize(std::min(finished.output.size(), kShownOutput));
    if (finished.status != 0) {
      Fail(StatusCode::kRunFailed, "{} failed:\n{}", command[0], finished.output);
    }
    return finished.output;
  }

  const Board& board_;
  const BuildOptions& options_;
  std::string folder_;
  bool clang_;
  std::string flags_;
};

}  // namespace

Execution BuildAndRun(const Board& board, const codegen::Files& files,
                      const BuildOptions& options) {
  std::optional<TemporaryFolder> temporary;
  const std::string folder = options.keep.empty() ? temporary.emplace().path() : options.keep;
  for (const auto& [path, text] : files) io::WriteFile(Format("{}/{}", folder, path), text);
  for (const std::string& name : {std::string("board.h"), BoardSource(board)}) {
    io::WriteFile(Format("{}/{}", folder, name), codegen::FillTemplate("sim/" + name, {}));
  }
  io::WriteFile(folder + "/results.bin", "");
  if (board.emulated()) io::WriteFile(folder + "/link.ld", LinkerScript(board));

  const Builder builder(board, options, folder);
  builder.RequireInstalled();
  Execution execution = {.warnings = builder.Build()};
  builder.Run();
  execution.results = AsText(MapFile(folder + "/results.bin").span());
  return execution;
}

}  // namespace twite::sim
