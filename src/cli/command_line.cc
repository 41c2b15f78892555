#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/console.h"
#include "cli/failure.h"
#include "twite/system.h"

namespace twite::cli {
namespace {

constexpr const char* kJsonFlag = "--json";
constexpr size_t kHelpColumn = 30;
constexpr size_t kHelpWidth = 100;

constexpr const char* kFooter = R"(Run `twite COMMAND --help` for a command's options.

Exit codes:
  0  success                                 4  the model is damaged
  1  check or compare found something        5  the model or this CPU is not supported
  2  wrong arguments or inputs               6  the input data made an operator fail
  3  a file cannot be read or written        7  out of memory)";

// Shows an option as its spelling alone, and wraps its help.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(kHelpColumn); }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_positional() || option->get_option_text().empty()
               ? ""
               : " " + option->get_option_text();
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    return Wrap(option->get_description(), kHelpWidth - kHelpColumn);
  }
};

template <typename T>
CLI::Option* AddOption(CLI::App& command, const std::string& spelling, T& value,
                       const std::string& help) {
  const size_t space = spelling.find(' ');
  return command.add_option(spelling.substr(0, space), value, help)
      ->option_text(spelling.substr(space + 1));
}

template <typename T>
CLI::Option* AddNumber(CLI::App& command, const std::string& spelling, T& value,
                       std::pair<T, T> range, const std::string& help) {
  const auto within = [range](T number) { return number >= range.first && number <= range.second; };
  return AddOption(command, spelling, value,
                   within(value) ? Format("{} (default {})", help, value) : help)
      ->check([range, within](const std::string& text) {
        T number = 0;
        if (CLI::detail::lexical_cast(text, number) && within(number)) return std::string();
        return Format("expected a number from {} to {}, got '{}'", range.first, range.second, text);
      });
}

bool WantsJson(const CLI::App& command) {
  const CLI::Option* flag = command.get_option_no_throw(kJsonFlag);
  return flag != nullptr && flag->count() > 0;
}

}  // namespace

void Flags::Required(const std::string& name, std::string& value, const std::string& help) {
  command_->add_option(name, value, help)->required();
}

void Flags::Remaining(const std::string& name, std::vector<std::string>& values,
                      const std::string& help) {
  command_->add_option(name, values, help);
}

void Flags::Switch(const std::string& spelling, bool& value, const std::string& help) {
  command_->add_flag(spelling, value, help)->group(group_);
}

void Flags::Text(const std::string& spelling, std::string& value, const std::string& help) {
  AddOption(*command_, spelling, value, help)->group(group_);
}

void Flags::Repeated(const std::string& spelling, std::vector<std::string>& values,
                     const std::string& help) {
  AddOption(*command_, spelling, values, help)->allow_extra_args(false)->group(group_);
}

void Flags::Choice(const std::string& spelling, std::string& value,
                   const std::vector<std::string>& choices, const std::string& help) {
  AddOption(*command_, spelling, value, help)->check(CLI::IsMember(choices))->group(group_);
}

void Flags::Number(const std::string& spelling, int& value, std::pair<int, int> range,
                   const std::string& help) {
  AddNumber(*command_, spelling, value, range, help)->group(group_);
}

void Flags::Number(const std::string& spelling, double& value, std::pair<double, double> range,
                   const std::string& help) {
  AddNumber(*command_, spelling, value, range, help)->group(group_);
}

void Flags::JsonSwitch(bool& value) { Switch(kJsonFlag, value, "Print JSON in place of text"); }

CommandLine::CommandLine()
    : app_(std::make_unique<CLI::App>("Runs, times and examines .tflite models.", "twite")) {
  app_->formatter(std::make_shared<HelpFormatter>());
  app_->set_version_flag("--version", Format("twite {}", Version()), "Print the version and exit");
  app_->require_subcommand(0, 1);
  app_->footer(kFooter);
}

CommandLine::~CommandLine() = default;

Flags CommandLine::AddCommand(std::function<ExitCode()> run, const CommandHelp& help) {
  CLI::App* command = app_->add_subcommand(help.name, help.summary)->group("Commands");
  std::string footer = help.examples.empty() ? "" : "Examples:";
  for (const std::string& example : help.examples) footer += "\n  " + example;
  command->footer(footer);
  commands_.emplace_back(command, std::move(run));
  return Flags(*command);
}

ExitCode CommandLine::Run(int argc, char** argv) {
  Status usage;
  try {
    app_->parse(argc, argv);
  } catch (const CLI::Success& request) {  // For the help or the version.
    return static_cast<ExitCode>(app_->exit(request));
  } catch (const CLI::ParseError& error) {
    usage = {StatusCode::kInvalidArgument, Format("{}; see --help", error.what())};
  }

  for (const auto& [command, run] : commands_) {
    if (!command->parsed()) continue;
    if (!usage.ok()) return ReportFailure(usage, WantsJson(*command));
    const Result<ExitCode> result = Catch(run);
    return result.ok() ? *result : ReportFailure(result.status(), WantsJson(*command));
  }
  if (!usage.ok()) return ReportFailure(usage, false);
  std::cerr << app_->help();
  return ExitCode::kUsage;
}

}  // namespace twite::cli
