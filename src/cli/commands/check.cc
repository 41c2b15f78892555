// twite check: everything that stops a model from running, or from running fast.
#include <algorithm>
#include <map>

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/firmware/check.h"
#include "cli/output/delegation.h"
#include "cli/output/placement.h"
#include "cli/output/plan.h"
#include "cli/session.h"
#include "ops/support.h"
#include "twite/system.h"

namespace twite::cli {
namespace {

constexpr size_t kMaxListed = 10;

struct CheckOptions {
  std::string model;
  SessionOptions session;
  FirmwareFlags firmware;
  bool json = false;
};

struct Verdict {
  std::string target;
  std::vector<Obstacle> obstacles;
  bool firmware = false;
  std::optional<Delegation> delegation;
  // The rest is empty if there are obstacles.
  PlanInfo plan;
  std::vector<StepInfo> slow_steps;  // Those that multiply on a portable kernel, most work first.
  std::map<std::string, int> other_portable_kernels;
};

void Compile(const Model& model, const CheckOptions& options, Verdict& verdict) {
  Session session(model, options.session);
  const Status status = Catch([&] {
    if (verdict.firmware) {
      verdict.obstacles = CheckFirmware(session, options.session, options.firmware, verdict.plan);
    } else {
      verdict.plan = ValueOrThrow(session.instance.Describe());
    }
  });
  if (!options.session.delegate.empty()) {
    verdict.delegation = DescribeDelegation(session.instance, options.session.delegate);
  }
  if (status.ok()) return;
  verdict.obstacles = ValueOrThrow(session.instance.Obstacles());
  if (verdict.obstacles.empty()) verdict.obstacles.push_back(ops::ObstacleOf(status));
}

Verdict Judge(const CheckOptions& options) {
  const Model model = LoadModel(options.model, options.session);
  Verdict verdict = {ValueOrThrow(InstructionSet()),
                     ValueOrThrow(model.Obstacles(options.session.instance.signature))};
  if (options.firmware != FirmwareFlags()) {
    if (!options.session.instance.backend.empty()) BadArgument("--backend is not for firmware");
    if (!options.session.delegate.empty()) BadArgument("--delegate is not for firmware");
    verdict.target = ParseFirmwareFlags(options.firmware).target.name;
    verdict.firmware = true;
  }
  // A delegate may take what Twite cannot run.
  if (!options.session.delegate.empty()) verdict.obstacles.clear();
  if (verdict.obstacles.empty()) Compile(model, options, verdict);
  for (const StepInfo& step : verdict.plan.steps) {
    if (step.tuned) continue;
    if (step.multiply_accumulates > 0) {
      verdict.slow_steps.push_back(step);
    } else {
      ++verdict.other_portable_kernels[step.kernel.substr(0, step.kernel.find('<'))];
    }
  }
  std::ranges::stable_sort(verdict.slow_steps, std::greater(), &StepInfo::multiply_accumulates);
  return verdict;
}

void PrintObstacles(const Verdict& verdict) {
  Print("It cannot run on {}: {}.", verdict.target, Counted(verdict.obstacles.size(), "obstacle"));
  for (const Obstacle& obstacle : verdict.obstacles) {
    Print("");
    PrintParagraph(obstacle.problem, 0, 4);
    const size_t listed = std::min(obstacle.nodes.size(), kMaxListed);
    for (size_t i = 0; i < listed; ++i) Print("  at {}", Shorten(obstacle.nodes[i], 95));
    if (obstacle.nodes.size() > listed) Print("  and {} more", obstacle.nodes.size() - listed);
    PrintParagraph("Remedy: " + obstacle.remedy, 2, 2);
  }
}

void PrintSpeed(const Verdict& verdict) {
  const std::string& backend = verdict.plan.backend;
  Print("It runs on {}{}.", backend.empty() ? "" : backend + " and ", verdict.target);
  Table figures("ll");
  AddPlanRows(figures, verdict.plan);
  figures.Print(2);
  Print("");
  if (verdict.delegation) PrintDelegation(*verdict.delegation);
  PrintPlacements(verdict.plan);

  const std::vector<StepInfo>& slow = verdict.slow_steps;
  Print(slow.empty() ? "No layer multiplies on a slow path."
                     : "Layers that multiply on a slow path");
  Table table("rll");
  for (size_t i = 0; i < std::min(slow.size(), kMaxListed); ++i) {
    table.Add({HumanCount(slow[i].multiply_accumulates) + " MACs", Shorten(slow[i].origin, 60),
               slow[i].kernel});
  }
  table.Print(2);
  if (slow.size() > kMaxListed) Print("  and {} more", slow.size() - kMaxListed);
  if (!slow.empty()) {
    Print(verdict.target == "scalar"
              ? "  Remedy: unset TWITE_ISA, or use a CPU with AVX2 or NEON"
              : "  Remedy: convert them to int8 or float32, with constant weights");
  }

  std::vector<std::string> others;
  others.reserve(verdict.other_portable_kernels.size());
  for (const auto& [kernel, count] : verdict.other_portable_kernels) {
    others.push_back(Format("{} {}", count, kernel));
  }
  if (!others.empty()) PrintParagraph(Format("Other portable steps: {}.", Join(others)), 0, 2);
  if (!others.empty() || !slow.empty()) {
    Print("`twite {}` shows what they cost.", verdict.firmware ? "sim" : "bench --profile");
  }
}

Json VerdictToJson(const Verdict& verdict) {
  const auto obstacle = [](const Obstacle& found) {
    return Json::Object(
        {{"problem", found.problem}, {"remedy", found.remedy}, {"nodes", found.nodes}});
  };
  const auto step = [](const StepInfo& slow) { return ToJson(slow); };
  Json json = Json::Object({{"target", verdict.target},
                            {"runs", verdict.obstacles.empty()},
                            {"obstacles", Json::Array(verdict.obstacles, obstacle)},
                            {"slow_steps", Json::Array(verdict.slow_steps, step)}});
  if (verdict.delegation) json.Set("delegate", ToJson(*verdict.delegation));
  if (verdict.obstacles.empty()) AddPlanMembers(json, verdict.plan);
  return json;
}

ExitCode Check(const CheckOptions& options) {
  const Verdict verdict = Judge(options);
  if (options.json) {
    Print(VerdictToJson(verdict));
  } else if (verdict.obstacles.empty()) {
    PrintSpeed(verdict);
  } else {
    PrintObstacles(verdict);
  }
  return verdict.obstacles.empty() ? ExitCode::kSuccess : ExitCode::kFinding;
}

}  // namespace

void AddCheckCommand(CommandLine& line) {
  auto [options, flags] = line.Add(
      Check, {.name = "check",
              .summary = "List all that stops a model from running, and its slow layers",
              .examples = {"twite check model.tflite", "twite check model.tflite --backend opencl",
                           "twite check model.tflite --target cortex-m4 --max-ram 64K"}});
  flags.Required("MODEL", options.model, "The .tflite file");
  flags.JsonSwitch(options.json);
  AddFirmwareFlags(flags, options.firmware);
  AddSessionFlags(flags, options.session);
  AddBackendFlag(flags, options.session);
}

}  // namespace twite::cli
