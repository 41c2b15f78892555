#include <algorithm>

#include "fuzz/mutator.h"
#include "fuzz/targets.h"
#include "fuzz/watchdog.h"
#include "kernels/simd/isa.h"
#include "twite/package.h"

namespace twite::fuzz {
namespace {

// With an executable for each instruction set that UseModel may choose.
SharedBytes PackForThisCpu(const Model& model) {
  PackOptions options;
  for (const simd::Isa isa : simd::kAllIsas) {
    const std::string name(simd::Name(isa));
    if (simd::Available(isa) && std::ranges::count(PackTargets(), name) > 0) {
      options.targets.push_back(name);
    }
  }
  const PackSource source = {"model", model};
  const Result<std::vector<std::byte>> package = Pack({&source, 1}, options);
  return Succeeded(package.status()) ? SharedBytes::Copy(*package) : SharedBytes();
}

}  // namespace

bool UsePackage(Bytes file, const Effort& effort) {
  const bool ran = UseModel(file, effort);
  const Watchdog watchdog;
  const Result<Model> model = Model::FromBytes(file, nullptr, OptionsFor(effort));
  return model.ok() && DescribePackage(*model) && Succeeded(Unpack(*model).status()) && ran;
}

// A package's executables suit only the build that made them, so the seeds are plain models, and
// are packed here. The fuzzers' build ignores checksums, as a forger would compute them.
SharedBytes MutatePackage(Bytes file, Dice& dice) {
  const Watchdog watchdog;
  const Result<Model> model = Model::FromBytes(file, nullptr, OptionsFor({}));
  if (!model.ok()) return {};
  const std::optional<PackageInfo> package = DescribePackage(*model);
  if (!package || package->target.empty() || dice.OneIn(50)) return PackForThisCpu(*model);

  AlignedBytes forged(file.size());
  std::ranges::copy(file, forged.data());
  for (int count = 1 << dice.Below(4); count > 0; --count) {
    int32_t& word = forged.as<int32_t>()[dice.Below(file.size() / sizeof(int32_t))];
    word = dice.Integer(word);
  }
  return std::move(forged).Freeze();
}

}  // namespace twite::fuzz
