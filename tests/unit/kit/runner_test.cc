#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <random>

#include "kernels/simd/isa.h"
#include "support/models.h"
#include "twite/kernel_runner.h"

namespace twite {
namespace {

using kit::Context;
using Role = KernelOperand::Role;
using Vector = std::vector<float>;

// Negates four floats by way of scratch, with one flaw of the test's choosing.
enum class Flaw {
  kNone,
  kPastOutput,
  kBeforeOutput,
  kPastScratch,
  kPastPersistent,
  kPastTemporary,
  kUnwritten,
  kAccumulates,
  kStaleScratch,
  kModifiesInput,
  kModifiesConstant,
  kMalloc,
  kNew,
  kLatePersistent,
  kLeaksHeap,
  kLeaksTemporary,
};

Flaw FlawOf(const Context& context) { return *static_cast<Flaw*>(context.external_context()); }

struct Negation {
  int* heap;
  char* block;
};

// The first life of a leaking kernel is the compiler's, so there are two blocks for the test to
// free.
int* leaked[2];

kit::Status InitNegation(Context& context) {
  auto* data = static_cast<Negation*>(context.AllocatePersistent(sizeof(Negation)));
  *data = {new int, static_cast<char*>(context.AllocatePersistent(5))};
  context.user_data = data;
  return kit::Status::kOk;
}

kit::Status PrepareNegation(Context& context) {
  char* temporary = static_cast<char*>(context.AllocateTemporary(3));
  temporary[FlawOf(context) == Flaw::kPastTemporary ? 3 : 2] = 1;
  if (FlawOf(context) != Flaw::kLeaksTemporary) context.ReleaseTemporary(temporary);
  context.RequestScratch(4 * sizeof(float));
  return kit::Status::kOk;
}

kit::Status InvokeNegation(Context& context) {
  const Flaw flaw = FlawOf(context);
  auto* input = context.input(0)->as<float>();
  auto* output = context.output(0)->as<float>();
  auto* scratch = static_cast<float*>(context.scratch(0));
  for (int i = flaw == Flaw::kStaleScratch; i < 4 + (flaw == Flaw::kPastScratch); ++i) {
    scratch[i] = -input[i % 4];
  }
  for (int i = 0; i < 4 - (flaw == Flaw::kUnwritten); ++i) {
    output[i] = scratch[i] + (flaw == Flaw::kAccumulates ? output[i] : 0);
  }
  if (flaw == Flaw::kPastOutput) output[4] = 0;
  if (flaw == Flaw::kBeforeOutput) output[-1] = 0;
  if (flaw == Flaw::kPastPersistent) static_cast<Negation*>(context.user_data)->block[5] = 0;
  if (flaw == Flaw::kModifiesInput) input[3] = 0;
  if (flaw == Flaw::kModifiesConstant) context.input(1)->as<float>()[0] = 0;
  if (flaw == Flaw::kLatePersistent) context.AllocatePersistent(1);
  if (flaw == Flaw::kMalloc) {
    void* volatile block = std::malloc(1);
    std::free(block);
  }
  if (flaw == Flaw::kNew) output[0] += Vector(100).back();
  return kit::Status::kOk;
}

void FreeNegation(Context& context) {
  int* heap = static_cast<Negation*>(context.user_data)->heap;
  if (FlawOf(context) == Flaw::kLeaksHeap) {
    leaked[leaked[0] != nullptr] = heap;
  } else {
    delete heap;
  }
}

constexpr kit::Kernel kNegation = {"Negation",     InitNegation, PrepareNegation,
                                   InvokeNegation, nullptr,      FreeNegation};

// The first failure in the kernel's life.
Status Live(Flaw flaw) {
  auto runner = KernelRunner::Create({.kernel = {&kNegation, &flaw},
                                      .inputs = {Operand<float>(Floats({4}), {1, 2, 3, 4}),
                                                 Operand<float>(Floats({}), {7}, Role::kConstant)},
                                      .outputs = {Floats({4})}});
  if (!runner.ok()) return runner.status();
  if (Status status = runner->Invoke(); !status.ok()) return status;
  EXPECT_EQ(Values(runner->output(0)), (Vector{-1, -2, -3, -4}));
  return runner->Free();
}

TEST(KernelRunner, PassesASoundKernel) { EXPECT_TRUE(IsOk(Live(Flaw::kNone))); }

TEST(KernelRunner, CatchesEachFlaw) {
  const std::pair<Flaw, const char*> cases[] = {
      {Flaw::kPastOutput, "wrote outside output 0"},
      {Flaw::kBeforeOutput, "wrote outside output 0"},
      {Flaw::kPastScratch, "wrote outside its scratch"},
      {Flaw::kPastPersistent, "wrote outside its persistent memory"},
      {Flaw::kPastTemporary, "wrote outside a block"},
      {Flaw::kUnwritten, "left output 0 unwritten, from byte 12"},
      {Flaw::kAccumulates, "output 0"},
      {Flaw::kStaleScratch, "stale scratch"},
      {Flaw::kModifiesInput, "modified input 0"},
      {Flaw::kModifiesConstant, "modified a constant input"},
      {Flaw::kMalloc, "allocated 1 blocks during invoke"},
      {Flaw::kNew, "allocated 1 blocks during invoke"},
      {Flaw::kLatePersistent, "outside init and prepare"},
      {Flaw::kLeaksHeap, "leaked 1 blocks"},
      {Flaw::kLeaksTemporary, "leaked temporary memory"},
  };
  for (const auto& [flaw, message] : cases) EXPECT_TRUE(Mentions(Live(flaw), message)) << message;
  for (int*& block : leaked) delete std::exchange(block, nullptr);
}

// Counts its invokes in persistent memory, and calls subgraph 2 that many times.
constexpr kit::Kernel kCaller = {
    .name = "Caller",
    .prepare =
        [](Context& context) {
          context.user_data = context.AllocatePersistent(sizeof(int));
          return context.RequestSubgraph(2);
        },
    .invoke =
        [](Context& context) {
          const int calls = ++*static_cast<int*>(context.user_data);
          for (int i = 0; i < calls; ++i) context.InvokeSubgraph(2);
          *context.output(0)->as<float>() = *context.subgraph_output(2, 0)->as<float>();
          return kit::Status::kOk;
        },
    .reset = [](Context& context) { *static_cast<int*>(context.user_data) = 0; }};

TEST(KernelRunner, CountsCallsIntoTheMockGraphAndResets) {
  const MockSubgraph five = {
      {}, {Floats({})}, [](Context& mock) { *mock.output(0)->as<float>() = 5; }};
  auto runner = ValueOrThrow(KernelRunner::Create(
      {.kernel = {&kCaller}, .outputs = {Floats({})}, .subgraphs = {{}, five}}));
  for (const int total : {1, 3, 6}) {
    ASSERT_TRUE(IsOk(runner.Invoke()));
    EXPECT_EQ(runner.invoke_count(2), total);
  }
  EXPECT_EQ(runner.invoke_count(1), 0);
  EXPECT_EQ(Values(runner.output(0)), Vector{5});
  ASSERT_TRUE(IsOk(runner.Reset()));
  ASSERT_TRUE(IsOk(runner.Invoke()));
  EXPECT_EQ(runner.invoke_count(2), 1);
  ASSERT_TRUE(IsOk(runner.Free()));
  EXPECT_TRUE(Mentions(runner.Invoke(), "has been freed"));
}

TEST(KernelRunner, GivesABuiltInOperatorTheMockGraph) {
  const MockSubgraph branch = {{Floats({2})}, {Floats({2})}};
  auto runner = ValueOrThrow(KernelRunner::Create(
      {.name = "IF",
       .inputs = {{Role::kInput, {DataType::kBool}}, {Role::kInput, Floats({2})}},
       .outputs = {Floats({2})},
       .options_table = "IfOptions",
       .options = {1, 2},
       .subgraphs = {branch, branch}}));
  for (const bool condition : {true, false, false}) {
    runner.input(0).as<bool>()[0] = condition;
    ASSERT_TRUE(IsOk(runner.Invoke()));
  }
  EXPECT_EQ(runner.invoke_count(1), 1);
  EXPECT_EQ(runner.invoke_count(2), 2);
}

TEST(KernelRunner, RefusesABadCase) {
  const auto failure = [](const KernelCase& test) { return KernelRunner::Create(test).status(); };
  EXPECT_TRUE(Mentions(failure({.name = "Nothing"}), "Nothing is not implemented"));
  EXPECT_TRUE(Mentions(failure({.name = "NEG", .inputs = {Operand<float>(Floats({2}), {1})}}),
                       "has 4 bytes of data, but takes 8"));
  EXPECT_TRUE(Mentions(failure({.name = "ADD", .options_table = "Options"}), "no table Options"));
  EXPECT_TRUE(Mentions(failure({.name = "ADD", .options_table = "AddOptions", .options = {0.5}}),
                       "field 0 of AddOptions cannot be 0.5"));
}

// Twite's own kernels, on each instruction set, against the portable ones.
class BuiltInKernels : public testing::TestWithParam<simd::Isa> {
 protected:
  static constexpr DataType kTypes[] = {DataType::kInt8, DataType::kUInt8, DataType::kFloat32};

  void SetUp() override {
    if (!simd::Available(GetParam())) GTEST_SKIP() << "this CPU lacks " << simd::Name(GetParam());
  }

  int32_t Between(int32_t low, int32_t high) {
    return low + static_cast<int32_t>(random_() % (high - low + 1));
  }

  static TensorType Type(DataType element, Shape shape, float scale, int32_t zero_point = 0) {
    if (element == DataType::kFloat32) return Floats(std::move(shape));
    if (element == DataType::kUInt8) zero_point += 128;
    return {element, std::move(shape), {{scale}, {zero_point}}};
  }

  KernelOperand Random(const TensorType& type, Role role = Role::kInput) {
    std::vector<int32_t> codes(type.count());
    for (int32_t& code : codes) code = Between(-127, 127);
    if (type.element == DataType::kInt32) return Operand(type, codes, role);
    if (type.element != DataType::kFloat32) {
      return Operand(type, std::vector<int8_t>(codes.begin(), codes.end()), role);
    }
    Vector reals(codes.begin(), codes.end());
    for (float& real : reals) real /= 64;
    return Operand(type, reals, role);
  }

  Shape Image() { return {Between(1, 2), Between(3, 9), Between(3, 19), Between(1, 37)}; }

  KernelCase Layer(const char* name, DataType element, const Shape& input, const Shape& weights,
                   int32_t channels) {
    const DataType bias = element == DataType::kFloat32 ? element : DataType::kInt32;
    return {.name = name,
            .inputs = {Random(Type(element, input, 0.5F, 3)),
                       Random(Type(element, weights, 0.25F), Role::kConstant),
                       Random(Type(bias, {channels}, 0.125F), Role::kConstant)},
            .outputs = {Type(element, {}, 90, -5)}};
  }

  static KernelRunner Invoked(const KernelCase& test, simd::Isa isa) {
    const char* variable = std::getenv("TWITE_ISA");
    const std::string before = variable != nullptr ? variable : "";
    setenv("TWITE_ISA", std::string(simd::Name(isa)).c_str(), 1);
    Result<KernelRunner> runner = KernelRunner::Create(test);
    setenv("TWITE_ISA", before.c_str(), 1);
    ThrowIfFailed(runner.status());
    EXPECT_TRUE(IsOk(runner->Invoke()));
    return *std::move(runner);
  }

  static void Check(const KernelCase& test) {
    SCOPED_TRACE(test.name + " of " + ToString(test.inputs[0].type));
    KernelRunner portable = Invoked(test, simd::Isa::kScalar);
    KernelRunner tuned = Invoked(test, GetParam());
    ASSERT_EQ(tuned.output(0).info->shape, portable.output(0).info->shape);
    if (test.outputs[0].element == DataType::kFloat32) {
      const Vector expected = Values(portable.output(0));
      const Vector actual = Values(tuned.output(0));
      for (size_t i = 0; i < expected.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 1e-4) << i;
    } else {
      EXPECT_EQ(Values<int8_t>(tuned.output(0)), Values<int8_t>(portable.output(0)));
    }
    EXPECT_TRUE(IsOk(tuned.Free()));
  }

  template <typename MakeCase>
  static void CheckMany(const MakeCase& make_case) {
    for (int round = 0; round < 8; ++round) {
      for (const DataType element : kTypes) Check(make_case(element));
    }
  }

  std::mt19937 random_{1};
};

TEST_P(BuiltInKernels, Convolution) {
  CheckMany([&](DataType element) {
    const Shape image = Image();
    const int32_t channels = Between(1, 50);
    KernelCase test = Layer("CONV_2D", element, image,
                            {channels, Between(1, 3), Between(1, 3), image[3]}, channels);
    test.options_table = "Conv2DOptions";
    test.options = {1.0 * Between(0, 1), 1.0 * Between(1, 2), 1.0 * Between(1, 2)};
    return test;
  });
}

TEST_P(BuiltInKernels, DepthwiseConvolution) {
  CheckMany([&](DataType element) {
    const Shape image = Image();
    const double stride = Between(1, 2);
    KernelCase test = Layer("DEPTHWISE_CONV_2D", element, image, {1, 3, 3, image[3]}, image[3]);
    test.options_table = "DepthwiseConv2DOptions";
    test.options = {1.0 * Between(0, 1), stride, stride, 1};
    return test;
  });
}

TEST_P(BuiltInKernels, FullyConnected) {
  CheckMany([&](DataType element) {
    const int32_t depth = Between(1, 130);
    const int32_t units = Between(1, 70);
    return Layer("FULLY_CONNECTED", element, {Between(1, 9), depth}, {units, depth}, units);
  });
}

TEST_P(BuiltInKernels, AddAndMultiply) {
  for (const char* name : {"ADD", "MUL"}) {
    CheckMany([&](DataType element) {
      const Shape image = Image();
      const Shape other = Between(0, 1) == 0 ? image : Shape{image[3]};
      return KernelCase{.name = name,
                        .inputs = {Random(Type(element, image, 0.1F, 9)),
                                   Random(Type(element, other, 0.07F, -4))},
                        .outputs = {Type(element, {}, 0.3F, 2)}};
    });
  }
}

TEST_P(BuiltInKernels, Pools) {
  for (const char* name : {"MAX_POOL_2D", "AVERAGE_POOL_2D"}) {
    CheckMany([&](DataType element) {
      return KernelCase{.name = name,
                        .inputs = {Random(Type(element, Image(), 0.1F, 9))},
                        .outputs = {Type(element, {}, 0.1F, 9)},
                        .options_table = "Pool2DOptions",
                        .options = {1.0 * Between(0, 1), 2, 1, 3, 2}};
    });
  }
}

TEST_P(BuiltInKernels, Mean) {
  CheckMany([&](DataType element) {
    return KernelCase{.name = "MEAN",
                      .inputs = {Random(Type(element, Image(), 0.1F, 9)),
                                 Operand<int32_t>(Ints({2}), {1, 2}, Role::kConstant)},
                      .outputs = {Type(element, {}, 0.05F, 1)}};
  });
}

TEST_P(BuiltInKernels, SoftmaxAndLogistic) {
  for (const char* name : {"SOFTMAX", "LOGISTIC"}) {
    CheckMany([&](DataType element) {
      return KernelCase{.name = name,
                        .inputs = {Random(Type(element, {Between(1, 5), Between(1, 150)}, 0.05F))},
                        .outputs = {Type(element, {}, 1.0F / 256, -128)},
                        .options_table = "SoftmaxOptions",
                        .options = {1}};
    });
  }
}

INSTANTIATE_TEST_SUITE_P(EachSet, BuiltInKernels, testing::ValuesIn(simd::kAllIsas),
                         [](const auto& set) { return std::string(simd::Name(set.param)); });

}  // namespace
}  // namespace twite
