// twite/package.h: packing is compiling with a store that records.
#include <algorithm>
#include <chrono>
#include <future>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "package/writer.h"
#include "runtime/compiled_model.h"
#include "runtime/session.h"
#include "tflite/printable.h"
#include "tflite/reader.h"
#include "twite/package.h"
#include "twite/system.h"

namespace twite {
namespace {

using runtime::PlanKey;

// For a run that only finds out what shapes a model takes.
constexpr std::chrono::seconds kTrialLimit(10);

class Recorder final : public graph::DerivedStore {
 public:
  explicit Recorder(package::Executable& executable) : results_(executable.results) {}

  bool remembers() const override { return true; }

  std::optional<graph::Derived> Find(const Digest& recipe, bool /*needed*/) override {
    const auto place = places_.find(recipe);
    if (place == places_.end()) return std::nullopt;
    return results_[place->second].second;
  }

  void Keep(const Digest& recipe, graph::Derived& result) override {
    places_[recipe] = results_.size();
    results_.emplace_back(recipe, result);
  }

  Digest Identify(std::span<const std::byte> stored) override { return DigestOf(stored); }
  void Open(std::span<const std::byte> /*stored*/) override {}
  void Close(std::span<const std::byte> /*stored*/) override {}

 private:
  std::vector<std::pair<Digest, graph::Derived>>& results_;
  std::map<Digest, size_t> places_;
};

std::vector<simd::Isa> ChooseTargets(const std::vector<std::string>& names) {
  if (names.empty()) return {simd::ChooseIsa()};
  std::set<simd::Isa> targets;
  for (const std::string& name : names) {
    const auto* isa = std::ranges::find(simd::kAllIsas, name, simd::Name);
    if (isa == std::end(simd::kAllIsas)) {
      Fail(StatusCode::kInvalidArgument, "there is no target \"{}\"; the targets are {}",
           tflite::Printable(name), Join(PackTargets()));
    }
    targets.insert(*isa);
  }
  return {targets.begin(), targets.end()};
}

// Where shapes depend on the data, compiling stops at the first such value. A run on zeros, whether
// or not it succeeds, finds values that lead to the layers beyond.
PlanKey KeyFor(const Model& model, const std::string& signature, const std::vector<Shape>& shapes) {
  Instance instance =
      ValueOrThrow(Instance::Create(model, {.signature = signature, .backend = "cpu"}));
  if (!shapes.empty() && std::ssize(shapes) != instance.input_count()) {
    Fail(StatusCode::kInvalidArgument, "there are shapes for {} inputs, but the model has {}",
         shapes.size(), instance.input_count());
  }
  for (int i = 0; i < std::ssize(shapes); ++i) ThrowIfFailed(instance.Resize(i, shapes[i]));
  if (!SessionOf(instance).Prepare().plan().complete()) {
    const std::future<Status> run = std::async(std::launch::async, [&] { return instance.Run(); });
    if (run.wait_for(kTrialLimit) == std::future_status::timeout) instance.Halt();
  }
  return SessionOf(instance).Prepare().plan().key;
}

bool HasFreeExtent(const tflite::Subgraph& subgraph) {
  return std::ranges::any_of(subgraph.inputs, [&](int input) {
    return std::ranges::count(subgraph.tensors[input].shape_signature, -1) > 0;
  });
}

// One for each entry point, and one for each further set of shapes.
std::vector<PlanKey> KeysFor(const PackSource& source) {
  std::vector<PlanKey> keys;
  const auto add_entry = [&](const std::string& signature, int subgraph) {
    try {
      keys.push_back(KeyFor(source.model, signature, {}));
    } catch (const Error& error) {
      // The file's value for a free extent is a placeholder, which need not suit the layers.
      const bool excused = error.code() == StatusCode::kInvalidModel &&
                           HasFreeExtent(CompiledOf(source.model)->Subgraph(subgraph)) &&
                           (subgraph != 0 || !source.input_shapes.empty());
      if (!excused) throw;
    }
  };
  add_entry("", 0);
  std::set<int> subgraphs = {0};
  for (const Signature& signature : source.model.signatures()) {
    if (subgraphs.insert(signature.subgraph).second) add_entry(signature.key, signature.subgraph);
  }
  for (const std::vector<Shape>& shapes : source.input_shapes)
    keys.push_back(KeyFor(source.model, "", shapes));
  return keys;
}

package::Member Precompile(const PackSource& source, std::span<const simd::Isa> targets) {
  CompiledModel& compiled = *CompiledOf(source.model);
  const MemoryBudget::Scope budget(compiled.budget());
  package::Member member = {source.name, SharedBytes::Copy(compiled.Source().span())};
  try {
    member.model = tflite::Read(member.source, "", compiled.file().limits);
  } catch (const Error&) {  // The same bytes have been read before, with a folder.
    Unsupported("its weights are in other files; a package needs a model that holds its own");
  }
  const std::vector<PlanKey> keys = KeysFor(source);
  for (const simd::Isa isa : targets) {
    Recorder recorder(
        member.executables.emplace_back(package::Executable{std::string(simd::Name(isa))}));
    const graph::DerivationScope scope(&recorder);
    for (const PlanKey& key : keys) runtime::Compile(member.model, key, isa, compiled.kernels());
  }
  return member;
}

}  // namespace

std::vector<std::string> PackTargets() {
  std::vector<std::string> names;
  for (const simd::Isa isa : simd::kAllIsas) names.emplace_back(simd::Name(isa));
  return names;
}

Result<std::vector<std::byte>> Pack(std::span<const PackSource> sources,
                                    const PackOptions& options) {
  return Catch([&] {
    if (sources.empty()) Fail(StatusCode::kInvalidArgument, "there is no model to pack");
    const std::vector<simd::Isa> targets = ChooseTargets(options.targets);
    std::set<std::string> names;
    std::vector<package::Member> members;
    for (const PackSource& source : sources) {
      const std::string place = Format("model \"{}\"", tflite::Printable(source.name));
      if (!names.insert(source.name).second || (source.name.empty() && !members.empty())) {
        Fail(StatusCode::kInvalidArgument, "{}: each model of a package needs a name of its own",
             place);
      }
      try {
        members.push_back(Precompile(source, targets));
      } catch (const Error& error) {
        throw error.At(place);
      }
    }
    return package::Write(members, Version());
  });
}

Result<std::vector<std::byte>> Unpack(const Model& model) {
  return Catch([&] {
    if (!DescribePackage(model))
      Fail(StatusCode::kInvalidArgument,
           "the model is not a package, so there is nothing to unpack");
    const SharedBytes& source = CompiledOf(model)->Source();
    return std::vector<std::byte>(source.data(), source.data() + source.size());
  });
}

std::optional<PackageInfo> DescribePackage(const Model& model) {
  return CompiledOf(model)->DescribePackage();
}

}  // namespace twite
