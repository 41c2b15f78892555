// twite bench: how fast a model is, and where its time goes.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "base/os.h"
#include "base/thread_pool.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/failure.h"
#include "cli/input/arrays.h"
#include "cli/input/feed.h"
#include "cli/output/plan.h"
#include "cli/progress.h"
#include "twite/async.h"
#include "twite/system.h"

namespace twite::cli {
namespace {

constexpr int kMaxRuns = 10'000'000;
constexpr int kMaxInFlight = 256;
constexpr size_t kMaxProfileRuns = 1000;
constexpr double kWarmUpShare = 0.1;

struct BenchOptions {
  std::string model;
  SessionOptions session;
  InputOptions inputs;
  double seconds = 1;
  int runs = 0;
  int in_flight = 0;
  bool profile = false;
  bool json = false;
};

struct Measurement {
  std::string instruction_set;
  int threads = 1;
  double load = 0;
  double compile = 0;
  double first_run = 0;
  std::vector<double> runs;  // Sorted.
  int in_flight = 0;
  double throughput = 0;  // Runs each second, with that many tasks in flight.
  size_t peak_resident_bytes = 0;
  PlanInfo plan;
  MultiplyPeak peak;
};

constexpr std::array<std::pair<const char*, double>, 5> kPercentiles = {
    {{"min", 0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}}};

// By nearest rank, so that each figure is the time of a real run.
double Percentile(const std::vector<double>& sorted, double fraction) {
  const double rank = std::ceil(fraction * static_cast<double>(sorted.size()));
  return sorted[static_cast<size_t>(std::max(rank, 1.0)) - 1];
}

double TimeRun(Instance& instance) {
  const Stopwatch stopwatch;
  ThrowIfFailed(instance.Run());
  return stopwatch.seconds();
}

std::vector<double> TimeRuns(Instance& instance, const BenchOptions& options) {
  if (options.runs == 0) {
    for (const Stopwatch warm_up; warm_up.seconds() < kWarmUpShare * options.seconds;) {
      TimeRun(instance);
    }
  }
  std::vector<double> runs;
  const Stopwatch total;
  do {
    runs.push_back(TimeRun(instance));
  } while (options.runs > 0 ? std::ssize(runs) < options.runs
                            : total.seconds() < options.seconds && std::ssize(runs) < kMaxRuns);
  std::ranges::sort(runs);
  return runs;
}

// The tasks all read the instance's inputs.
Task TaskLike(Instance& instance, AsyncRunner& runner) {
  Task task = ValueOrThrow(runner.CreateTask());
  for (int i = 0; i < instance.input_count(); ++i) {
    const TensorView input = instance.input(i);
    ThrowIfFailed(input.info->element == DataType::kString
                      ? task.SetStrings(i, ValueOrThrow(instance.Strings(input)))
                      : task.BindInput(i, input.bytes));
  }
  return task;
}

double MeasureThroughput(Session& session, const BenchOptions& options) {
  AsyncRunner runner = ValueOrThrow(AsyncRunner::Create(
      session.model, {options.session.instance, options.in_flight, &session.instance}));
  for (int i = 0; i < runner.input_count(); ++i) {
    ThrowIfFailed(runner.Resize(i, session.instance.input(i).info->shape));
  }
  std::vector<Task> tasks;
  while (std::ssize(tasks) < options.in_flight) tasks.push_back(TaskLike(session.instance, runner));
  const auto keep_busy = [&](double seconds, int runs) {
    const Stopwatch total;
    int64_t done = 0;
    do {
      Task& task = tasks[done++ % tasks.size()];
      ThrowIfFailed(task.Wait());
      ThrowIfFailed(task.Submit());
    } while (runs > 0 ? done < runs : total.seconds() < seconds);
    for (Task& task : tasks) ThrowIfFailed(task.Wait());
    return static_cast<double>(done) / total.seconds();
  };
  keep_busy(kWarmUpShare * options.seconds, options.runs > 0 ? options.in_flight : 0);
  return keep_busy(options.seconds, options.runs);
}

void FillInputs(Session& session, const InputOptions& options) {
  if (options.files.empty() && options.texts.empty() && !options.zeros) {
    for (int i = 0; i < std::ssize(session.inputs); ++i)
      session.SetInput(i, Noise(session.inputs[i]));
    return;
  }
  const Samples samples = ListSamples(session, options);
  if (samples.batch) BadArgument("bench takes one file for each input, not a batch");
  for (const std::string& note : Feed(session, samples.list[0], options).notes) Tell("note", note);
}

Measurement Measure(const BenchOptions& options) {
  Measurement result = {ValueOrThrow(InstructionSet()),
                        std::min(options.session.instance.num_threads, AvailableCores())};
  const Stopwatch loading;
  Session session(LoadModel(options.model, options.session), options.session);
  result.load = loading.seconds();
  FillInputs(session, options.inputs);

  const Stopwatch compiling;
  ThrowIfFailed(session.instance.Prepare());
  result.compile = compiling.seconds();
  result.first_run = TimeRun(session.instance);
  result.peak_resident_bytes = PeakResidentBytes();  // Before the list of times adds to it.
  result.runs = TimeRuns(session.instance, options);
  result.in_flight = options.in_flight;
  if (options.in_flight > 0) result.throughput = MeasureThroughput(session, options);

  if (options.profile) {
    const auto runs = static_cast<int>(std::min(result.runs.size(), kMaxProfileRuns));
    result.plan = ValueOrThrow(session.instance.Profile(runs));
    result.peak = ValueOrThrow(MeasureMultiplyPeak());
  } else {
    result.plan = ValueOrThrow(session.instance.Describe());
  }
  return result;
}

// Of what the threads' multipliers could do in the step's time. NaN where that has no meaning.
double ShareOfPeak(const StepInfo& step, const Measurement& measured) {
  const double peak = step.integer ? measured.peak.integer : measured.peak.floating;
  const double possible = peak * measured.threads * step.seconds;
  if (step.multiply_accumulates == 0 || possible == 0) return NAN;
  return static_cast<double>(step.multiply_accumulates) / possible;
}

void PrintProfile(const Measurement& measured) {
  double total = 0;
  std::map<std::string, double> by_kernel;
  for (const StepInfo& step : measured.plan.steps) {
    total += step.seconds;
    by_kernel[step.kernel] += step.seconds;
  }
  const auto share = [total](double seconds) { return total > 0 ? Percent(seconds / total) : ""; };

  Table steps("rrrrll");
  steps.Add({"time", "share", "MACs", "of peak", "kernel", "from"});
  for (const StepInfo& step : measured.plan.steps) {
    const double of_peak = ShareOfPeak(step, measured);
    steps.Add({HumanSeconds(step.seconds), share(step.seconds),
               step.multiply_accumulates > 0 ? HumanCount(step.multiply_accumulates) : "",
               std::isnan(of_peak) ? "" : Percent(of_peak), step.kernel + (step.tuned ? "" : " *"),
               Shorten(step.origin, 60)});
  }
  Print("");
  steps.Print();
  if (!std::ranges::all_of(measured.plan.steps, &StepInfo::tuned)) Print("* a portable kernel");

  std::vector<std::pair<std::string, double>> kernels(by_kernel.begin(), by_kernel.end());
  std::ranges::stable_sort(kernels, std::greater(), &std::pair<std::string, double>::second);
  Table totals("rrl");
  totals.Add({"time", "share", "kernel"});
  for (const auto& [kernel, seconds] : kernels) {
    totals.Add({HumanSeconds(seconds), share(seconds), kernel});
  }
  Print("");
  totals.Print();
}

void PrintText(const Measurement& measured) {
  std::vector<std::string> latencies;
  latencies.reserve(kPercentiles.size());
  for (const auto& [name, fraction] : kPercentiles) {
    latencies.push_back(Format("{} {}", name, HumanSeconds(Percentile(measured.runs, fraction))));
  }
  Table table("ll");
  table.Add({"Latency", Join(latencies)});
  table.Add({"Runs", Format("{}, on {} with {} kernels", measured.runs.size(),
                            Counted(measured.threads, "thread"), measured.instruction_set)});
  if (measured.in_flight > 0) {
    table.Add({"Throughput", Format("{:.1f} runs a second, with {} in flight", measured.throughput,
                                    Counted(measured.in_flight, "task"))});
  }
  table.Add({"Start-up", Format("load {}, compile {}, first run {}", HumanSeconds(measured.load),
                                HumanSeconds(measured.compile), HumanSeconds(measured.first_run))});
  AddPlanRows(table, measured.plan);
  table.Add(
      {"Process", Format("{} resident at its peak", HumanBytes(measured.peak_resident_bytes))});
  table.Print();
}

Json ToJson(const Measurement& measured, bool profile) {
  const double sum = std::accumulate(measured.runs.begin(), measured.runs.end(), 0.0);
  Json latency = Json::Object({{"mean", sum / static_cast<double>(measured.runs.size())}});
  for (const auto& [name, fraction] : kPercentiles) {
    latency.Set(name, Percentile(measured.runs, fraction));
  }
  Json json = Json::Object({{"instruction_set", measured.instruction_set},
                            {"threads", measured.threads},
                            {"runs", measured.runs.size()},
                            {"latency_seconds", latency},
                            {"load_seconds", measured.load},
                            {"compile_seconds", measured.compile},
                            {"first_run_seconds", measured.first_run},
                            {"peak_resident_bytes", measured.peak_resident_bytes}});
  if (measured.in_flight > 0) {
    json.Set("in_flight", measured.in_flight);
    json.Set("runs_per_second", measured.throughput);
  }
  AddPlanMembers(json, measured.plan);
  if (!profile) return json;
  json.Set("steps", Json::Array(measured.plan.steps, [&](const StepInfo& step) {
             Json entry = cli::ToJson(step);
             entry.Set("seconds", step.seconds);
             entry.Set("share_of_peak", ShareOfPeak(step, measured));
             return entry;
           }));
  return json;
}

ExitCode Bench(const BenchOptions& options) {
  const Measurement measured = Measure(options);
  if (options.json) {
    Print(ToJson(measured, options.profile));
  } else {
    PrintText(measured);
    if (options.profile) PrintProfile(measured);
  }
  return ExitCode::kSuccess;
}

}  // namespace

void AddBenchCommand(CommandLine& line) {
  auto [options, flags] =
      line.Add(Bench, {.name = "bench",
                       .summary = "Time a model, on noise or on the inputs given",
                       .examples = {"twite bench model.tflite --threads 4",
                                    "twite bench model.tflite photo.jpg --profile"}});
  flags.Required("MODEL", options.model, "The .tflite file");
  flags.Number("--seconds S", options.seconds, {0, 3600}, "How long to keep running");
  flags.Number("--runs N", options.runs, {1, kMaxRuns}, "Time exactly this many runs instead");
  flags.Number("--in-flight N", options.in_flight, {1, kMaxInFlight},
               "Also measure throughput, with this many asynchronous tasks");
  flags.Switch("--profile", options.profile, "Show each step's time, kernel and share of peak");
  flags.JsonSwitch(options.json);
  AddSessionFlags(flags, options.session);
  AddBackendFlag(flags, options.session);
  AddThreadsFlag(flags, options.session);
  AddTensorFlag(flags, options.session);
  AddInputFlags(flags, options.inputs);
}

}  // namespace twite::cli
