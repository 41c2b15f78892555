#include "package/package.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>

#include "kernels/simd/dot/int16.h"
#include "kernels/simd/isa.h"
#include "package/format.h"
#include "package/index_generated.h"
#include "runtime/compiled_model.h"
#include "support/models.h"
#include "tflite/options.h"
#include "tflite/reader.h"

namespace twite {
namespace {

using File = std::vector<std::byte>;

constexpr int32_t kWidth = 64;
constexpr size_t kLayerBytes = sizeof(float) * kWidth * kWidth;

// A dense layer for each seed.
Model Layers(const std::vector<int>& seeds, const ModelOptions& options = {}) {
  TestSubgraph graph;
  int value = graph.Input(Floats({1, kWidth}));
  for (const int seed : seeds) {
    std::mt19937 random(seed);
    std::vector<float> weights(size_t{kWidth} * kWidth);
    for (float& weight : weights) weight = static_cast<float>(random() % 200) / 800 - 0.125F;
    value = graph.Op(Builtin::FULLY_CONNECTED,
                     {value, graph.Constant(Floats({kWidth, kWidth}), weights)},
                     Floats({1, kWidth}), tflite::FullyConnectedOptions{});
  }
  graph.outputs = {value};
  return MakeModel({.subgraphs = {graph}}, options);
}

Model Digits() {
  return ValueOrThrow(Model::Load(TWITE_SOURCE_DIR "/examples/demo/digits_int8.tflite"));
}

File PackOf(const std::vector<PackSource>& sources, const PackOptions& options = {}) {
  return ValueOrThrow(Pack(sources, options));
}

// At an aligned address, as a mapped file is.
Result<Model> Open(const File& file, const ModelOptions& options = {}) {
  const auto bytes = std::make_shared<SharedBytes>(SharedBytes::Copy(file));
  return Model::FromBytes(bytes->span(), bytes, options);
}

Result<File> Answer(const Result<Model>& model) {
  return Catch([&] {
    Instance instance = ValueOrThrow(Instance::Create(ValueOrThrow(model)));
    Require(instance.input_count() == 1 && instance.output_count() == 1, "it has no interface");
    uint8_t next = 0;
    for (std::byte& byte : instance.input(0).bytes) byte = std::byte(48 + next++ % 13);
    ThrowIfFailed(instance.Run());
    return File(instance.output(0).bytes.begin(), instance.output(0).bytes.end());
  });
}

PlanInfo PlanOf(const Model& model) {
  return ValueOrThrow(ValueOrThrow(Instance::Create(model)).Describe());
}

// Edits a package as one who knows the format would, checksums and all.
class Forger {
 public:
  explicit Forger(File& file) {
    const SharedBytes payload = package::FindPayload(tflite::Read({file, nullptr})).value();
    payload_ = file.data() + (payload.data() - file.data());
    std::memcpy(&header_, payload_, sizeof(header_));
  }

  package::Header& header() { return header_; }
  std::span<std::byte> index() const { return {payload_ + sizeof(header_), header_.index_size}; }
  const package::schema::Executable& executable() const {
    return *package::schema::GetIndex(index().data())->members()->Get(0)->executables()->Get(0);
  }
  std::span<std::byte> Bytes(const package::schema::Extent& extent) const {
    return {payload_ + header_.data_offset + extent.offset(), extent.size()};
  }

  void Sign(const package::schema::Extent& extent) const {
    const Digest digest = DigestOf(Bytes(extent));
    const_cast<package::schema::Hash&>(extent.hash()) = {digest.low, digest.high};
  }
  void Sign() {
    header_.index_hash = DigestOf(index());
    std::memcpy(payload_, &header_, sizeof(header_));
  }

 private:
  std::byte* payload_;
  package::Header header_;
};

TEST(Package, RunsFromItsExecutableAndGivesItsSourceBack) {
  const Model source = Digits();
  const File file = PackOf({{"digits", source}});
  const Model packed = ValueOrThrow(Open(file));
  EXPECT_EQ(*Answer(packed), *Answer(source));
  EXPECT_EQ(DescribePackage(packed).value().target, *InstructionSet());
  EXPECT_GT(PlanOf(packed).precompiled, 0);
  EXPECT_EQ(PlanOf(packed).compiled, 0);
  EXPECT_TRUE(std::ranges::equal(*Unpack(packed), source.bytes()));
  EXPECT_EQ(PackOf({{"digits", packed}}), file);
  EXPECT_FALSE(DescribePackage(source));
  EXPECT_TRUE(Mentions(Unpack(source).status(), "not a package"));
}

TEST(Package, WorksAtAnyAddress) {
  const File file = PackOf({{"digits", Digits()}});
  for (const size_t shift : {1, 8, 16}) {
    const AlignedBytes memory(file.size() + shift);
    std::ranges::copy(file, memory.data() + shift);
    const Model model = ValueOrThrow(Model::FromBytes(memory.span().subspan(shift)));
    EXPECT_EQ(*Answer(model), *Answer(Digits()));
    EXPECT_EQ(PlanOf(model).compiled, 0);
  }
}

// Never make this file again: it stands for all that users have kept.
TEST(Package, FromTheFirstReleaseStillOpens) {
  const Model model =
      ValueOrThrow(Model::Load(TWITE_SOURCE_DIR "/tests/data/package_format_1.tflite"));
  const PackageInfo info = DescribePackage(model).value();
  EXPECT_EQ(info.format_version, 1);
  EXPECT_EQ(info.release, "0.1.0");
  Instance instance = ValueOrThrow(Instance::Create(model));
  // It multiplies by a matrix whose element [i, j] is i + j, and has 32 rows.
  std::vector<float> expected;
  for (int i = 0; i < 32; ++i) expected.push_back(static_cast<float>(32 * i + 496));
  EXPECT_EQ(Call(instance, std::vector<float>(32, 1)), expected);
  const File source = *Unpack(model);
  EXPECT_EQ(*Answer(Model::FromBytes(source)), *Answer(model));
}

TEST(Package, CompilesFromItsSourceForAnotherTargetOrBuild) {
  const File other =
      PackOf({{"a", Layers({1, 2})}}, {{*InstructionSet() == "avx2" ? "neon" : "avx2"}});
  File stale = PackOf({{"a", Layers({1, 2})}});
  Forger forger(stale);
  for (const auto* entry : *forger.executable().entries()) {
    std::ranges::fill(forger.Bytes(entry->bytes()), std::byte{1});
    forger.Sign(entry->bytes());
  }
  const_cast<package::schema::Hash&>(*forger.executable().build()) = {1, 2};
  forger.Sign();
  for (const auto& [file, reason] :
       {std::pair(other, "no executable for"), {stale, "another build"}}) {
    const Model model = ValueOrThrow(Open(file));
    EXPECT_EQ(*Answer(model), *Answer(Layers({1, 2})));
    EXPECT_EQ(PlanOf(model).precompiled, 0);
    EXPECT_NE(DescribePackage(model).value().reason.find(reason), std::string::npos);
  }
}

TEST(Package, HoldsWhatItsModelsShareOnce) {
  const Model day = Layers({1, 2, 3, 4});
  const Model night = Layers({1, 2, 3, 5});
  const File both = PackOf({{"day", day}, {"night", night}});
  // One more layer, as it is stored and as it is packed.
  EXPECT_LT(both.size(), PackOf({{"day", day}}).size() + 5 * kLayerBytes / 2);
  EXPECT_EQ(*Answer(Open(both)), *Answer(day));
  const Model second = ValueOrThrow(Open(both, {.packed_model = "night"}));
  EXPECT_EQ(*Answer(second), *Answer(night));
  EXPECT_EQ(PlanOf(second).compiled, 0);
  EXPECT_TRUE(std::ranges::equal(second.Constant(0, 1)->bytes, night.Constant(0, 1)->bytes));
  EXPECT_TRUE(std::ranges::equal(*Unpack(second), night.bytes()));
  EXPECT_TRUE(Mentions(Open(both, {.packed_model = "dusk"}).status(), R"(it has "day", "night")"));
}

TEST(Package, RefusesBadRequests) {
  const auto refusal = [](const std::vector<PackSource>& sources, const PackOptions& options = {}) {
    return Pack(sources, options).status();
  };
  EXPECT_TRUE(Mentions(refusal({}), "no model"));
  EXPECT_TRUE(Mentions(refusal({{"a", Digits()}, {"a", Digits()}}), "a name of its own"));
  EXPECT_TRUE(Mentions(refusal({{"a", Digits()}}, {{"sse"}}), "the targets are scalar, avx2"));
  EXPECT_TRUE(Mentions(refusal({{"a", Digits(), {{{1}, {1}}}}}), "shapes for 2 inputs"));
}

TEST(Package, DamageGivesAnErrorOrTheRightAnswer) {
  const Model source = Layers({1});
  const File file = PackOf({{"a", source}});
  const File right = *Answer(source);
  int errors = 0;
  int fallbacks = 0;
  // Each byte of the tables at the start, and a sample of the weights.
  for (size_t at = 0; at < file.size(); at += at < 1536 ? 1 : 97) {
    File damaged = file;
    damaged[at] ^= std::byte(1 << at % 8);
    const Result<Model> model = Open(damaged);
    const Result<File> answer = Answer(model);
    errors += answer.ok() ? 0 : 1;
    if (!answer.ok()) continue;
    ASSERT_EQ(*answer, right) << "byte " << at;
    fallbacks += DescribePackage(*model).value().target.empty() ? 1 : 0;
    const Result<File> unpacked = Unpack(*model);
    ASSERT_TRUE(!unpacked.ok() || std::ranges::equal(*unpacked, source.bytes())) << "byte " << at;
  }
  EXPECT_GT(errors, 100);
  EXPECT_GT(fallbacks, *InstructionSet() == "scalar" ? -1 : 100);
  for (size_t size = 0; size < file.size() - kAlignment; size += 499) {
    EXPECT_FALSE(Open(File(file.data(), file.data() + size)).ok()) << size << " bytes";
  }
}

TEST(Package, DamagedSourceWeightsAreNeverCompiled) {
  File file = PackOf({{"a", Layers({1})}}, {{*InstructionSet() == "avx2" ? "neon" : "avx2"}});
  Forger forger(file);
  const auto* member = package::schema::GetIndex(forger.index().data())->members()->Get(0);
  for (const auto* segment : *member->source()) {
    if (segment->constant()) forger.Bytes(segment->extent())[100] ^= std::byte{1};
  }
  const Model model = ValueOrThrow(Open(file));
  EXPECT_TRUE(Mentions(Answer(model).status(), "does not match its checksum"));
  EXPECT_FALSE(model.Constant(0, 1).ok());
  EXPECT_FALSE(Unpack(model).ok());
}

TEST(Package, ForgedNotesAreChecked) {
  File file = PackOf({{"digits", Digits()}});
  Forger forger(file);
  for (const auto* entry : *forger.executable().entries()) {
    std::ranges::fill(forger.Bytes(entry->notes()), std::byte{0x7f});
    forger.Sign(entry->notes());
  }
  forger.Sign();
  const Model model = ValueOrThrow(Open(file));
  EXPECT_EQ(*Answer(model), *Answer(Digits()));
  EXPECT_NE(DescribePackage(model).value().reason.find("does not fit"), std::string::npos);
}

// A forger may change the answer, as they may by changing the weights, but nothing else.
TEST(Package, ForgedContentsStayInBounds) {
  const File file = PackOf({{"digits", Digits()}});
  const size_t size = Answer(Digits())->size();
  std::mt19937 random(1);
  int ran = 0;
  for (int round = 0; round < 200; ++round) {
    File forged = file;
    Forger forger(forged);
    if (round % 2 == 0) {
      for (const auto* entry : *forger.executable().entries()) {
        for (const auto* extent : {&entry->bytes(), &entry->notes()}) {
          const std::span bytes = forger.Bytes(*extent);
          if (!bytes.empty())
            bytes[random() % std::min<size_t>(bytes.size(), 512)] = std::byte(random());
          forger.Sign(*extent);
        }
      }
    } else {
      forger.index()[random() % forger.index().size()] = std::byte(random());
    }
    forger.Sign();
    const Result<File> answer = Answer(Open(forged));
    ran += answer.ok() ? 1 : 0;
    EXPECT_TRUE(!answer.ok() || answer->size() == size);
  }
  EXPECT_GE(ran, 100);
}

TEST(Package, OfALaterFormatSaysSo) {
  File file = PackOf({{"a", Layers({1})}});
  Forger forger(file);
  forger.header().version = 2;
  forger.Sign();
  EXPECT_TRUE(Mentions(Open(file).status(), "format version 2"));
}

TEST(Package, StandInsLayOutAsTheRealKernelsDo) {
  std::mt19937 random(1);
  for (const simd::Isa isa : simd::kAllIsas) {
    if (isa == simd::Isa::kScalar || !simd::Available(isa)) continue;
    EXPECT_EQ(simd::StandInFor<simd::Int16Kernels>(isa).flip,
              simd::KernelsFor<simd::Int16Kernels>(isa).flip);
    const auto splits = [](const simd::FloatKernels& kernels) {
      std::vector<int> facts = {kernels.tiles.lanes, kernels.tiles.max_vectors};
      for (const auto& [ways, tiles] : kernels.split)
        facts.insert(facts.end(), {ways, tiles.lanes, tiles.max_vectors});
      return facts;
    };
    EXPECT_EQ(splits(simd::StandInFor<simd::FloatKernels>(isa)),
              splits(simd::KernelsFor<simd::FloatKernels>(isa)));
    std::vector<uint8_t> weights(1024);
    std::vector<portable::Multiplier> multipliers(64);
    for (uint8_t& weight : weights) weight = static_cast<uint8_t>(random());
    for (auto& [mantissa, shift] : multipliers) {
      mantissa = static_cast<int32_t>(random() >> 2 | 1 << 30);
      shift = -static_cast<int32_t>(random() % 14);
    }
    const auto layout = [&](const simd::Int8Kernels& kernels) {
      const int lanes = kernels.tiles.lanes * kernels.tiles.max_vectors;
      std::vector<int32_t> header(size_t{2} * simd::kInt8HeaderRows * lanes);
      kernels.sum_weights(weights.data(), 3, kernels.tiles.max_vectors, header.data());
      const bool relu = kernels.write_relu_scales(multipliers.data(), lanes, header.data());
      kernels.write_scales(multipliers.data(), lanes, &header[header.size() / 2]);
      return std::tuple(header, relu, kernels.unsigned_activations, kernels.rescales_in_float,
                        kernels.widens);
    };
    EXPECT_EQ(layout(simd::StandInFor<simd::Int8Kernels>(isa)),
              layout(simd::KernelsFor<simd::Int8Kernels>(isa)))
        << simd::Name(isa);
  }
}

TEST(Context, PacksEqualWeightsOnceAndFreesThemWithTheirLastUser) {
  const Context context;
  {
    std::optional<Model> day = Layers({1, 2, 3}, {.context = context});
    EXPECT_EQ(*Answer(*day), *Answer(Layers({1, 2, 3})));
    EXPECT_EQ(context.statistics().hits, 0);
    EXPECT_EQ(context.statistics().misses, 3);

    const Model night = Layers({1, 4, 3}, {.context = context});
    EXPECT_EQ(*Answer(night), *Answer(Layers({1, 4, 3})));
    EXPECT_EQ(PlanOf(night).precompiled, 2);
    EXPECT_EQ(context.statistics().hits, 2);
    EXPECT_EQ(context.statistics().misses, 4);
    EXPECT_EQ(context.statistics().bytes / kLayerBytes, 4);

    day.reset();
    EXPECT_EQ(context.statistics().entries, 3);
  }
  EXPECT_EQ(context.statistics().bytes, 0);
}

TEST(Context, AModelMayTakeWithoutGiving) {
  const Context context;
  const Model first = Layers({1}, {.context = context});
  const Model guest = Layers({1, 2}, {.context = context, .populate_cache = false});
  EXPECT_EQ(PlanOf(first).compiled, 1);
  EXPECT_EQ(*Answer(guest), *Answer(Layers({1, 2})));
  EXPECT_EQ(context.statistics().hits, 1);
  EXPECT_EQ(context.statistics().entries, 1);
}

TEST(Context, IsFoundByNameFromAnyThread) {
  const Context camera = Context::Named("camera");
  EXPECT_NE(CacheOf(Context::Named("other")), CacheOf(camera));
  std::vector<std::optional<Model>> models(4);
  {
    std::vector<std::jthread> threads;
    for (std::optional<Model>& model : models) {
      threads.emplace_back([&model] {
        model = Layers({1, 2}, {.context = Context::Named("camera")});
        PlanOf(*model);
      });
    }
  }
  EXPECT_EQ(camera.statistics().entries, 2);
  EXPECT_EQ(camera.statistics().hits + camera.statistics().misses, 8);
}

}  // namespace
}  // namespace twite
