// Subcommands and their flags. CLI11 does the work, behind this header because it is slow to
// compile.
//
// A subcommand is one file with a struct of options, a function that runs them, and this:
//
//   void AddInspectCommand(CommandLine& line) {
//     auto [options, flags] = line.Add(Inspect, {.name = "inspect", .summary = "Describe a
//     model"}); flags.Required("MODEL", options.path, "The .tflite file");
//   }
//
// Declare that function in commands.h and call it in main.cc. A command reports failure by throwing
// Error, which becomes a message and an exit code.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace twite::cli {

enum class ExitCode {
  kSuccess = 0,
  kFinding = 1,  // The command worked, and found what it was asked to look for.
  kUsage = 2,
  kFile = 3,
  kInvalidModel = 4,
  kUnsupported = 5,
  kRunFailed = 6,
  kOutOfMemory = 7,
  kInternal = 70,
  kCancelled = 130,
};

// Binds a subcommand's arguments to variables, which keep their values as defaults. `spelling` is
// as the help shows it: "--threads N", or "-o,--output FILE".
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(&command) {}

  // By position.
  void Required(const std::string& name, std::string& value, const std::string& help);
  void Remaining(const std::string& name, std::vector<std::string>& values,
                 const std::string& help);

  // Later flags are listed under this heading.
  void Group(const std::string& heading) { group_ = heading; }

  void Switch(const std::string& spelling, bool& value, const std::string& help);
  void Text(const std::string& spelling, std::string& value, const std::string& help);
  void Repeated(const std::string& spelling, std::vector<std::string>& values,
                const std::string& help);
  void Choice(const std::string& spelling, std::string& value,
              const std::vector<std::string>& choices, const std::string& help);
  // The help shows the default, unless it is outside the range and so means "not given".
  void Number(const std::string& spelling, int& value, std::pair<int, int> range,
              const std::string& help);
  void Number(const std::string& spelling, double& value, std::pair<double, double> range,
              const std::string& help);

  // With it, failure too is printed as JSON.
  void JsonSwitch(bool& value);

 private:
  CLI::App* command_;
  std::string group_ = "Options";
};

struct CommandHelp {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
};

class CommandLine {
 public:
  CommandLine();
  ~CommandLine();

  template <typename Options>
  std::pair<Options&, Flags> Add(ExitCode (*run)(const Options&), const CommandHelp& help) {
    auto options = std::make_shared<Options>();
    return {*options, AddCommand([run, options] { return run(*options); }, help)};
  }

  // Parses the arguments, runs the subcommand and reports any failure.
  ExitCode Run(int argc, char** argv);

 private:
  Flags AddCommand(std::function<ExitCode()> run, const CommandHelp& help);

  std::unique_ptr<CLI::App> app_;
  std::vector<std::pair<CLI::App*, std::function<ExitCode()>>> commands_;
};

}  // namespace twite::cli
