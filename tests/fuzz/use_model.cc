#include <algorithm>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "fuzz/fenced_run.h"
#include "fuzz/mutator.h"
#include "fuzz/targets.h"
#include "fuzz/watchdog.h"
#include "kernels/simd/isa.h"
#include "tflite/reader.h"
#include "twite/kernel.h"

namespace twite::fuzz {
namespace {

// An input that has data in the file gets those.
void FillInputs(const Model& model, int subgraph, Instance& instance, Dice& dice) {
  static constexpr std::array<std::string_view, 5> kTexts = {"", "a", "a b c d", " x ", "\xff"};
  for (int i = 0; i < instance.input_count(); ++i) {
    const TensorView input = instance.input(i);
    if (input.info->element == DataType::kString) {
      std::vector<std::string_view> texts(input.info->count());
      for (std::string_view& text : texts) text = dice.Pick(kTexts);
      Succeeded(instance.SetStrings(i, texts));
      continue;
    }
    const Result<TensorView> stored = model.Constant(subgraph, input.info->index);
    if (!Succeeded(stored.status()) || !instance.SetInput(i, stored->bytes).ok()) {
      FillTensor(input.info->element, input.bytes, dice);
    }
  }
}

void ReadOutputs(Instance& instance) {
  for (int i = 0; i < instance.output_count(); ++i) {
    const TensorView output = instance.output(i);
    if (output.bytes.size() != output.info->bytes()) Report("an output's size belies its shape");
    if (output.info->element == DataType::kString) Succeeded(instance.Strings(output).status());
  }
}

bool Run(const Model& model, int subgraph, Instance& instance, const Effort& effort, Dice& dice) {
  const Result<PlanInfo> plan = instance.Describe();
  if (!Succeeded(plan.status())) {
    if (dice.OneIn(4)) Succeeded(instance.Obstacles().status());
    return false;
  }
  if (plan->multiply_accumulates > effort.multiply_accumulates ||
      plan->arena_bytes + plan->io_bytes > effort.memory_bytes / 16) {
    return false;
  }
  FillInputs(model, subgraph, instance, dice);
  if (!Succeeded(Watchdog::Run(instance))) return false;
  ReadOutputs(instance);
  RunFenced(instance);
  return true;
}

void ResizeAnInput(Instance& instance, Dice& dice) {
  if (instance.input_count() == 0) return;
  const int position = dice.Below(instance.input_count());
  Shape shape = instance.input(position).info->shape;
  if (shape.empty()) return;
  (dice.OneIn(2) ? shape[0] : dice.Pick(shape)) = dice.Below(4);
  Succeeded(instance.Resize(position, shape));
}

void UseState(Instance& instance, Dice& dice) {
  Result<std::vector<std::byte>> saved = instance.SaveState();
  if (!Succeeded(saved.status())) return;
  if (!instance.RestoreState(*saved).ok()) Report("saved state cannot be restored");
  dice.Pick(*saved) = static_cast<std::byte>(dice.Bits());
  Succeeded(instance.RestoreState(*saved));
}

bool UseLoadedModel(const Model& model, const Effort& effort, Dice& dice) {
  Signature signature;
  if (!model.signatures().empty() && dice.OneIn(2)) signature = dice.Pick(model.signatures());
  // Of two with one key, the first is the one that runs.
  const auto chosen = std::ranges::find(model.signatures(), signature.key, &Signature::key);
  const int subgraph = signature.key.empty() ? 0 : chosen->subgraph;

  Result<Instance> instance = Instance::Create(model, {.signature = signature.key});
  if (!Succeeded(instance.status()) || !Run(model, subgraph, *instance, effort, dice)) return false;
  switch (dice.Below(8)) {
    case 0:
      ResizeAnInput(*instance, dice);
      break;
    case 1:
      UseState(*instance, dice);
      break;
    case 2:
      Succeeded(instance->KeepTensors({dice.Below(model.subgraph(subgraph)->tensors.size())}));
      break;
    case 3:
      Succeeded(instance->ResetState());
      break;
    default:
      return true;
  }
  Run(model, subgraph, *instance, effort, dice);
  return true;
}

// Puts a kernel of the kit in place of one operator. It writes nothing, so it is not run.
void UseWithKernel(const Model& model, const Effort& effort, Dice& dice) {
  const SubgraphInfo subgraph = *model.subgraph(0);
  if (subgraph.operators.empty()) return;
  const kit::Kernel kernel = {.name = dice.Pick(subgraph.operators).name.c_str(),
                              .prepare =
                                  [](kit::Context& context) {
                                    context.Option("stride", 0);
                                    return context.BuiltinOption(1) == 2 ? kit::Status::kDeclined
                                                                         : context.RequestState(4);
                                  },
                              .invoke = [](kit::Context& /*context*/) { return kit::Status::kOk; }};
  ModelOptions options = OptionsFor(effort);
  options.kernels = {{&kernel}};
  const Result<Model> changed = Model::FromBytes(model.bytes(), nullptr, options);
  if (!Succeeded(changed.status())) return;
  Result<Instance> instance = Instance::Create(*changed);
  if (Succeeded(instance.status())) Succeeded(instance->Prepare());
}

}  // namespace

ModelOptions OptionsFor(const Effort& effort) {
  return {.limits = {.memory_bytes = effort.memory_bytes,
                     .folding_bytes = effort.memory_bytes / 64,
                     .operators = effort.memory_bytes / 4096}};
}

bool UseModel(Bytes file, const Effort& effort) {
  const Watchdog watchdog;
  const size_t seed =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(file.data()), file.size()});
  std::vector<simd::Isa> sets;
  std::ranges::copy_if(simd::kAllIsas, std::back_inserter(sets), simd::Available);
  if (!effort.every_instruction_set) sets = {sets[seed % sets.size()]};

  bool ran = false;
  for (const simd::Isa isa : sets) {
    setenv("TWITE_ISA", std::string(simd::Name(isa)).c_str(), /*overwrite=*/1);
    const Result<Model> model = Model::FromBytes(file, nullptr, OptionsFor(effort));
    if (!Succeeded(model.status())) {
      // It may need a folder of external weights.
      Succeeded(Catch([&] { tflite::Read({file, nullptr}, TWITE_WEIGHTS_FOLDER); }));
      return false;
    }
    Dice dice(seed);
    ran = UseLoadedModel(*model, effort, dice);
    if (dice.OneIn(16)) UseWithKernel(*model, effort, dice);
  }
  return ran;
}

}  // namespace twite::fuzz
