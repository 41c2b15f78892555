// The reader's checks on a model's content. The writer, which checks nothing, makes the files.
#include "tflite/reader.h"

#include "tflite/calls.h"
#include "tflite/constants.h"
#include "tflite/helpers.h"
#include "tflite/strings.h"
#include "tflite/writer.h"

namespace twite::tflite {
namespace {

class ReaderTest : public testing::Test {
 protected:
  Subgraph& graph() { return model.subgraphs[0]; }
  Tensor& input() { return graph().tensors[0]; }
  Tensor& weights() { return graph().tensors[1]; }
  Tensor& output() { return graph().tensors[2]; }
  Operator& op() { return graph().operators[0]; }

  Tensor Reread(int tensor) { return Read(Write(model)).subgraphs[0].tensors[tensor]; }

  // Also starts again from the sound model.
  testing::AssertionResult Refused(std::string_view reason) {
    const SharedBytes file = Write(std::exchange(model, AddModel()));
    return Mentions(Catch([&] { Read(file); }), reason);
  }

  // [[0,0,0,0],[5,0,0,6]], by compressed rows.
  Sparsity& MakeSparse() {
    weights().shape = {2, 4};
    weights().data = BytesOf<float>({5, 6});
    return weights().sparsity.emplace(
        Sparsity{{0, 1}, {}, {{false, 2}, {true, 0, {0, 0, 2}, {0, 3}}}});
  }

  // Each subgraph but the last calls the next, `calls` times.
  void MakeChain(int length, int calls) {
    model.subgraphs.resize(length);
    for (int i = 0; i + 1 < length; ++i) {
      model.subgraphs[i].operators.assign(
          calls, {.code = Builtin::CALL_ONCE, .options = CallOnceOptions{i + 1}});
    }
  }

  Model model = AddModel();
};

TEST_F(ReaderTest, RefusesIndicesOutOfRange) {
  op().inputs[1] = 3;
  EXPECT_TRUE(Refused("node 0 (ADD \"sum\"): an input is tensor 3, but the subgraph has 3"));
  op().inputs[1] = -2;
  EXPECT_TRUE(Refused("an input is tensor -2"));
  op().outputs[0] = -1;
  EXPECT_TRUE(Refused("node 0 (ADD): an output is tensor -1"));
  op().intermediates = {9};
  EXPECT_TRUE(Refused("an intermediate is tensor 9"));
  graph().outputs = {3};
  EXPECT_TRUE(Refused("subgraph 0: an output is tensor 3"));
  model.signatures = {{.key = "main", .subgraph = 1}};
  EXPECT_TRUE(Refused("signature \"main\": runs subgraph 1"));
  model.signatures = {{.inputs = {{"x", 3}}}};
  EXPECT_TRUE(Refused("is tensor 3"));
  weights().blockwise = {.scales = 3, .block_size = 2};
  EXPECT_TRUE(Refused("block scales"));
  model.subgraphs.clear();
  EXPECT_TRUE(Refused("no subgraphs"));
}

TEST_F(ReaderTest, KeepsAbsentInputsAndUnknownCodes) {
  op().inputs[1] = -1;
  op().code = static_cast<Builtin>(5000);
  const Operator read = Read(Write(model)).subgraphs[0].operators[0];
  EXPECT_EQ(read.inputs, std::vector({0, -1}));
  EXPECT_EQ(read.code, op().code);
  EXPECT_EQ(read.name(), "UNKNOWN");
  EXPECT_EQ(Name(static_cast<Builtin>(209)), "STABLEHLO_CASE");
}

TEST_F(ReaderTest, RefusesUnknownEnums) {
  op().options = AddOptions{static_cast<Activation>(6)};
  EXPECT_TRUE(Refused("activation 6; the known values are 0 to 5"));
  op().options = Conv2DOptions{static_cast<Padding>(-1)};
  EXPECT_TRUE(Refused("padding -1"));
  op().options = CastOptions{static_cast<DataType>(kDataTypeCount)};
  EXPECT_TRUE(Refused("tensor type 23"));
  input().element = static_cast<DataType>(kDataTypeCount);
  EXPECT_TRUE(Refused("tensor 0 (\"x\"): has type 23"));
}

TEST_F(ReaderTest, AbsentOptionsAreZeroNotDefault) {
  op().options.reset();
  const Model read = Read(Write(model));
  EXPECT_FALSE(std::any_cast<AddOptions>(read.subgraphs[0].operators[0].options).pot_scale_int16);
}

TEST_F(ReaderTest, ChecksShapesOfInputsConstantsAndVariables) {
  weights().shape = {2, 3};
  EXPECT_TRUE(Refused("tensor 1 (\"weights\"): float32[2,3] needs 24 bytes of data, but has 16"));
  weights().shape = {-1, 4};
  EXPECT_TRUE(Refused("negative dimension"));
  input().shape = {65536, 65536};
  EXPECT_TRUE(Refused("too large"));
  input().shape = Shape(9, 1);
  EXPECT_TRUE(Refused("9 dimensions"));
  output().is_variable = true;
  output().shape = {-2};
  EXPECT_TRUE(Refused("negative dimension"));
}

TEST_F(ReaderTest, TidiesShapesAndData) {
  input().shape = {-1, 2};
  weights().shape = {3};
  output().shape = {65536, 65536};
  EXPECT_EQ(Reread(0).shape, Shape({1, 2}));
  EXPECT_EQ(Reread(0).shape_signature, Shape({-1, 2}));
  EXPECT_EQ(Reread(1).shape_signature, Shape({3}));
  EXPECT_EQ(Reread(1).data.size(), 12);
  EXPECT_EQ(Reread(2).shape, Shape());
  weights().is_variable = true;
  EXPECT_TRUE(Reread(1).data.empty());
}

TEST_F(ReaderTest, MendsQuantization) {
  weights().shape = {2};
  weights().quantization = {{0.5, 0.25}, {7}, 3};
  EXPECT_EQ(Reread(1).quantization, (Quantization{{0.5, 0.25}, {7, 7}, 0}));
  input().quantization = {{0.5}, {}, -4};
  EXPECT_EQ(Reread(0).quantization, (Quantization{{0.5}, {0}, 0}));
}

TEST_F(ReaderTest, RefusesInconsistentQuantization) {
  weights().quantization = {{1, 1}, {0, 0, 0}};
  EXPECT_TRUE(Refused("2 scales but 3 zero points"));
  weights().quantization = {{1, 1, 1}, {0, 0, 0}};
  EXPECT_TRUE(Refused("3 scales along axis 0, but its shape is [2,2]"));
  weights().quantization = {{1, 1}, {0, 0}, 2};
  EXPECT_TRUE(Refused("along axis 2"));
  weights().blockwise = {.scales = 0, .block_size = 0};
  EXPECT_TRUE(Refused("block size is 0"));
  model.metadata = {{"COMPRESSION_METADATA", BytesOf("table")}};
  EXPECT_TRUE(Refused("compressed"));
}

TEST_F(ReaderTest, SortsSignaturesAndKeepsMetadata) {
  model.signatures = {{.key = "main", .inputs = {{"b", 0}, {"a", 1}}}};
  model.metadata = {{"note", BytesOf("text")}};
  const Model read = Read(Write(model));
  EXPECT_EQ(read.signatures.at(0).inputs.at(0).name, "a");
  EXPECT_EQ(read.signatures.at(0).inputs.at(0).tensor, 1);
  EXPECT_EQ(read.metadata.at(0).name, "note");
  EXPECT_EQ(TextOf(read.metadata.at(0).data.span()), "text");
}

TEST_F(ReaderTest, GuardsCalls) {
  constexpr int kNesting = Limits().nesting;
  op().options = WhileOptions{0, 0};
  EXPECT_TRUE(Refused("recursion"));
  op().options = StableHLOCompositeOptions{.decomposition_subgraph_index = 1};
  EXPECT_TRUE(Refused("calls subgraph 1, but the model has 1"));
  MakeChain(3, 1);
  model.subgraphs[2].operators = {{.code = Builtin::IF, .options = IfOptions{1, 1}}};
  EXPECT_TRUE(Refused("subgraph 2, node 0 (IF): calls subgraph 1, which leads back"));
  MakeChain(kNesting, 1);
  EXPECT_NO_THROW(Read(Write(model)));
  MakeChain(kNesting + 1, 1);
  EXPECT_TRUE(Refused("nested too deeply"));
  MakeChain(kNesting, 2);
  EXPECT_TRUE(Refused("counting those it calls"));
}

TEST_F(ReaderTest, ChecksStrings) {
  const std::vector<std::string_view> strings = {"ab", "", std::string_view("\0c", 2)};
  const auto store = [&](Shape shape, SharedBytes data) {
    weights().element = DataType::kString;
    weights().shape = std::move(shape);
    weights().data = std::move(data);
  };
  store({3}, EncodeStrings(strings));
  EXPECT_EQ(DecodeStrings(Reread(1).data.span()), strings);
  store({4}, EncodeStrings(strings));
  EXPECT_TRUE(Refused("holds 3 strings, but its shape is [4]"));
  store({1}, BytesOf<int32_t>({-1, 8}));
  EXPECT_TRUE(Refused("too short"));
  store({1}, BytesOf<int32_t>({1, 12, 13}));
  EXPECT_TRUE(Refused("string 0 spans bytes 12 to 13"));
  store({1}, BytesOf<int32_t>({1, 14, 12, 0}));
  EXPECT_TRUE(Refused("string 0 spans bytes 14 to 12"));
}

TEST_F(ReaderTest, DensifiesRowsAndBlocks) {
  MakeSparse();
  EXPECT_EQ(ValuesOf<float>(DenseData(Reread(1))), std::vector<float>({0, 0, 0, 0, 5, 0, 0, 6}));

  MakeSparse() = {{1, 0}, {}, {{true, 0, {0, 1}, {2}}, {false, 2}}};
  EXPECT_EQ(ValuesOf<float>(DenseData(Reread(1))), std::vector<float>({0, 0, 5, 0, 0, 0, 6, 0}));

  MakeSparse() = {{0, 1, 2}, {1}, {{false, 2}, {true, 0, {0, 1, 1}, {1}}, {false, 2}}};
  EXPECT_EQ(ValuesOf<float>(DenseData(Reread(1))), std::vector<float>({0, 0, 5, 6, 0, 0, 0, 0}));

  MakeSparse().dimensions[1] = {true, 0, {0, 0, 0}, {}};
  weights().data = {};
  EXPECT_EQ(ValuesOf<float>(DenseData(Reread(1))), std::vector<float>(8));
}

TEST_F(ReaderTest, RefusesBrokenSparsity) {
  MakeSparse().traversal_order = {0, 0};
  EXPECT_TRUE(Refused("each axis once"));
  MakeSparse().dimensions.pop_back();
  EXPECT_TRUE(Refused("describes 1"));
  MakeSparse().dimensions[0].dense_size = 3;
  EXPECT_TRUE(Refused("level 0 has size 3"));
  MakeSparse().dimensions[1].segments = {0, 2};
  EXPECT_TRUE(Refused("2 segment bounds; it needs 3"));
  MakeSparse().dimensions[1].segments = {0, 300, 2};
  EXPECT_TRUE(Refused("must rise"));
  MakeSparse().dimensions[1].indices = {0, 4};
  EXPECT_TRUE(Refused("sparse index 4"));
  MakeSparse().dimensions[1].indices = {-1, 0};
  EXPECT_TRUE(Refused("sparse index -1"));
  MakeSparse().dimensions[1] = {true, 0, {0, 0, 3}, {0, 1, 2}};
  EXPECT_TRUE(Refused("needs 12 bytes"));
  MakeSparse() = {{0, 1, 2}, {1}, {{false, 2}, {false, 1}, {false, 3}}};
  EXPECT_TRUE(Refused("blocks of 3 do not divide"));
  MakeSparse() = {{0, 1, 2}, {2}, {{false, 2}, {false, 2}, {false, 2}}};
  EXPECT_TRUE(Refused("block map"));
}

TEST_F(ReaderTest, UnpacksSubByteTypesAndBools) {
  const auto unpack = [&](DataType type, int32_t count) {
    weights().element = type;
    weights().shape = {count};
    weights().data = BytesOf<uint8_t>({0x87, 0x0f, 0});
    return ValuesOf<int8_t>(DenseData(Reread(1)));
  };
  EXPECT_EQ(unpack(DataType::kInt4, 3), std::vector<int8_t>({7, -8, -1}));
  EXPECT_EQ(unpack(DataType::kUInt4, 3), std::vector<int8_t>({7, 8, 15}));
  EXPECT_EQ(unpack(DataType::kInt2, 5), std::vector<int8_t>({-1, 1, 0, -2, -1}));
  EXPECT_EQ(unpack(DataType::kBool, 3), std::vector<int8_t>({1, 1, 0}));
}

TEST_F(ReaderTest, NamesInMessagesStayText) {
  input().name = "a\x1b[2J\n";
  input().shape = {-2};
  EXPECT_TRUE(Refused(R"(tensor 0 ("a\x1b[2J\x0a"))"));
}

}  // namespace
}  // namespace twite::tflite
