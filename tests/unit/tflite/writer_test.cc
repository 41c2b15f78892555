#include "tflite/writer.h"

#include <filesystem>

#include "base/reflect.h"
#include "support/shared_files.h"
#include "tflite/helpers.h"
#include "tflite/little_endian.h"
#include "tflite/reader.h"
#include "tflite/zip.h"

namespace twite::tflite {
namespace {

bool Same(const SharedBytes& a, const SharedBytes& b) {
  return TextOf(a.span()) == TextOf(b.span());
}

// Options and sparsity have tests of their own.
void ExpectSame(const Subgraph& a, const Subgraph& b) {
  ASSERT_TRUE(a.tensors.size() == b.tensors.size() && a.operators.size() == b.operators.size());
  EXPECT_TRUE(a.name == b.name && a.inputs == b.inputs && a.outputs == b.outputs);
  for (size_t i = 0; i < a.tensors.size(); ++i) {
    const Tensor &x = a.tensors[i], &y = b.tensors[i];
    EXPECT_TRUE(static_cast<const TensorType&>(x) == y && x.name == y.name &&
                x.shape_signature == y.shape_signature && x.is_variable == y.is_variable &&
                x.has_rank == y.has_rank && Same(x.data, y.data) &&
                x.sparsity.has_value() == y.sparsity.has_value() &&
                x.blockwise.has_value() == y.blockwise.has_value())
        << DescribeTensor(x);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(y.data.data()) % 16, 0);
  }
  for (size_t i = 0; i < a.operators.size(); ++i) {
    const Operator &x = a.operators[i], &y = b.operators[i];
    EXPECT_TRUE(x.name() == y.name() && x.version == y.version && x.inputs == y.inputs &&
                x.outputs == y.outputs && x.intermediates == y.intermediates &&
                x.options.type() == y.options.type() && Same(x.custom_options, y.custom_options))
        << "node " << i;
  }
}

TEST(Writer, RoundTripsEverySharedModel) {
  TWITE_NEED_SHARED("models");
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(SharedPath("models"))) {
    if (entry.path().extension() != ".tflite") continue;
    SCOPED_TRACE(entry.path().string());
    ++count;
    const Model model = Read(MapFile(entry.path()));
    const SharedBytes written = Write(model);
    const Model again = Read(written);
    ASSERT_EQ(again.subgraphs.size(), model.subgraphs.size());
    for (size_t i = 0; i < model.subgraphs.size(); ++i) {
      ExpectSame(model.subgraphs[i], again.subgraphs[i]);
    }
    EXPECT_EQ(again.signatures.size(), model.signatures.size());
    EXPECT_EQ(again.metadata.size(), model.metadata.size());
    EXPECT_EQ(again.appended.size(), model.appended.size());
    EXPECT_TRUE(Same(Write(again), written));
  }
  EXPECT_GT(count, 0);
}

TEST(Writer, SharedDataIsWrittenOnce) {
  Model model = AddModel();
  model.subgraphs[0].tensors.push_back(model.subgraphs[0].tensors[1]);
  const Subgraph graph = Read(Write(model)).subgraphs[0];
  EXPECT_EQ(graph.tensors[1].data.data(), graph.tensors[3].data.data());
}

TEST(Writer, KeepsEveryKindOfOptionField) {
  Model model = AddModel();
  model.subgraphs.resize(2);
  std::vector<Operator>& ops = model.subgraphs[0].operators;
  ops.resize(4, ops[0]);
  ops[0].options = StableHLOCompositeOptions{"name", 1, {1, 2, 3}, {}, -7};
  ops[1].options = StablehloGatherOptions{{1LL << 40}, {}, {2, 3}, -(1LL << 50), {4}, true};
  ops[2].options = Conv2DOptions{Padding::kValid, 2, 3, Activation::kRelu6, 0, 5, DataType::kInt64};
  ops[3].options = SoftmaxOptions{0.125};
  ops = Read(Write(model)).subgraphs[0].operators;

  const auto composite = std::any_cast<StableHLOCompositeOptions>(ops[0].options);
  EXPECT_TRUE(composite.name == "name" && composite.version == -7);
  EXPECT_EQ(composite.composite_attributes, std::vector<uint8_t>({1, 2, 3}));
  const auto gather = std::any_cast<StablehloGatherOptions>(ops[1].options);
  EXPECT_TRUE(gather.offset_dims.at(0) == 1LL << 40 && gather.collapsed_slice_dims.empty() &&
              gather.index_vector_dim == -(1LL << 50) && gather.indices_are_sorted);
  const auto conv = std::any_cast<Conv2DOptions>(ops[2].options);
  std::vector<int> fields;
  ForEachField(conv, [&](auto field) { fields.push_back(static_cast<int>(field)); });
  EXPECT_EQ(fields, std::vector({1, 2, 3, 3, 0, 5, 4}));
  EXPECT_EQ(std::any_cast<SoftmaxOptions>(ops[3].options).beta, 0.125);
}

TEST(Writer, MovesTheAppendedZip) {
  constexpr std::string_view kPath =
      "models/small/support_test_model_nl_classifier_with_associated_label.tflite";
  TWITE_NEED_SHARED(kPath);
  Model model = Read(MapFile(SharedPath(kPath)));
  const std::vector<ZipEntry> before = ZipEntries(model.appended.span());
  ASSERT_FALSE(before.empty());
  model.description = std::string(1000, 'x');
  const SharedBytes file = Write(model);
  const std::vector<ZipEntry> after = ZipEntries(file.span());
  ASSERT_EQ(after.size(), before.size());
  EXPECT_EQ(after[0].name, before[0].name);
  EXPECT_EQ(TextOf(after[0].data), TextOf(before[0].data));

  // As a reader that takes offsets at their word would find the first entry.
  const auto directory = Load<uint32_t>(file.data() + file.size() - 6);
  ASSERT_EQ(TextOf(file.span()).substr(directory, 4), "PK\1\2");
  EXPECT_EQ(TextOf(file.span()).substr(Load<uint32_t>(file.data() + directory + 42), 4), "PK\3\4");
}

TEST(Writer, KeepsAnEmptyZip) {
  Model model = AddModel();
  model.appended = BytesOf("PK\5\6" + std::string(18, '\0'));
  EXPECT_EQ(Read(Write(model)).appended.size(), 22);
}

struct Point {
  int x, y;
};
struct Nested {
  int row[3];
  Point point;
  const float* pointer;
  Point grid[2][2];
};
struct Wide {
  char a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x;
};

TEST(Reflect, PassesArraysAndAggregatesWhole) {
  std::vector<size_t> sizes;
  const Nested nested{};
  ForEachField(nested, [&](const auto& field) { sizes.push_back(sizeof(field)); });
  EXPECT_EQ(sizes, std::vector<size_t>({12, 8, sizeof(void*), 32}));

  Wide wide{};
  char next = 0;
  ForEachField(wide, [&](char& field) { field = ++next; });
  EXPECT_EQ(wide.x, kMaxReflectedFields);
}

}  // namespace
}  // namespace twite::tflite
