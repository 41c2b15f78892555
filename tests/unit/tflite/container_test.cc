// Files that the writer would not make: old, unusual, damaged or of another format.
#include <filesystem>
#include <fstream>
#include <random>

#include "support/shared_files.h"
#include "tflite/constants.h"
#include "tflite/helpers.h"
#include "tflite/reader.h"
#include "tflite/schema_generated.h"
#include "tflite/writer.h"
#include "tflite/zip.h"

namespace twite::tflite {
namespace {

namespace fs = std::filesystem;
using flatbuffers::Offset;

Status TryRead(const SharedBytes& file, const std::string& folder = {}) {
  return Catch([&] { Read(file, folder); });
}

// A file with one subgraph, put together table by table.
struct RawFile {
  static constexpr size_t kTailOffset = 1001;

  // An int32[2] tensor.
  void AddTensor(uint32_t buffer, uint32_t external_buffer = 0) {
    tensors.push_back(schema::CreateTensor(builder, builder.CreateVector<int32_t>({2}),
                                           static_cast<uint8_t>(DataType::kInt32), buffer, 0, 0,
                                           false, 0, 0, false, external_buffer));
  }

  SharedBytes Finish(std::string_view tail = {}) {
    const std::vector subgraphs = {
        schema::CreateSubgraphDirect(builder, &tensors, nullptr, nullptr, &operators)};
    schema::FinishModelBuffer(
        builder, schema::CreateModelDirect(builder, version, &codes, &subgraphs, nullptr, &buffers,
                                           nullptr, nullptr, &external_files, &external_buffers));
    std::string file(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
    if (!tail.empty()) file.resize(kTailOffset);
    return BytesOf(file.append(tail));
  }

  flatbuffers::FlatBufferBuilder builder;
  uint32_t version = 3;
  std::vector<Offset<schema::Buffer>> buffers = {schema::CreateBuffer(builder)};
  std::vector<Offset<schema::Tensor>> tensors;
  std::vector<Offset<schema::OperatorCode>> codes;
  std::vector<Offset<schema::Operator>> operators;
  std::vector<Offset<schema::ExternalFile>> external_files;
  std::vector<Offset<schema::ExternalBuffer>> external_buffers;
};

constexpr std::string_view kOneAndTwo("\1\0\0\0\2\0\0\0", 8);

TEST(Container, SaysWhatAFileIsInstead) {
  EXPECT_TRUE(Mentions(TryRead({}), "only 0 bytes"));
  EXPECT_TRUE(Mentions(TryRead(BytesOf("version https://git-lfs.github.com/spec/v1")), "Git LFS"));
  EXPECT_TRUE(Mentions(TryRead(BytesOf("<!DOCTYPE html>")), "web page"));
  EXPECT_TRUE(Mentions(TryRead(BytesOf("PK\3\4 and more")), "zip"));
  EXPECT_TRUE(Mentions(TryRead(BytesOf("plain text")), "bytes 4 to 7 are \"n te\""));
  RawFile raw;
  raw.version = 4;
  EXPECT_TRUE(Mentions(TryRead(raw.Finish()), "format version 4"));
}

TEST(Container, TakesTheLargerOperatorCode) {
  RawFile raw;
  raw.codes = {schema::CreateOperatorCode(raw.builder, 3, 0, 1, 0),
               schema::CreateOperatorCode(raw.builder, 127, 0, 2, 150)};
  raw.operators = {schema::CreateOperator(raw.builder, 0), schema::CreateOperator(raw.builder, 1)};
  const Subgraph graph = Read(raw.Finish()).subgraphs[0];
  EXPECT_EQ(graph.operators[0].code, Builtin::CONV_2D);
  EXPECT_EQ(graph.operators[1].code, Builtin::GELU);
  EXPECT_EQ(graph.operators[1].version, 2);
}

TEST(Container, RefusesMissingCodesAndBuffers) {
  RawFile code;
  code.operators = {schema::CreateOperator(code.builder, 0)};
  EXPECT_TRUE(Mentions(TryRead(code.Finish()), "node 0: uses operator code 0"));
  RawFile buffer;
  buffer.AddTensor(1);
  EXPECT_TRUE(Mentions(TryRead(buffer.Finish()), "tensor 0: uses buffer 1"));
}

TEST(Container, WillNotWriteOptionsThatItCouldNotRead) {
  RawFile raw;
  raw.codes = {schema::CreateOperatorCode(raw.builder)};
  const auto table = schema::CreatePort(raw.builder, 0, 7);
  raw.operators = {schema::CreateOperator(raw.builder, 0, 0, 0, 250, table.o)};
  const Model model = Read(raw.Finish());
  EXPECT_TRUE(Mentions(Catch([&] { Write(model); }), "unknown kind"));
}

TEST(Container, ReadsUnalignedDataAfterTheTables) {
  const auto make = [](uint64_t offset, uint64_t size) {
    RawFile raw;
    raw.buffers.push_back(schema::CreateBuffer(raw.builder, 0, offset, size));
    raw.AddTensor(1);
    raw.codes = {schema::CreateOperatorCode(raw.builder)};
    raw.operators = {schema::CreateOperator(raw.builder, 0, 0, 0, 0, 0, 0, 0, offset, size)};
    return raw.Finish(kOneAndTwo);
  };
  const Subgraph graph = Read(make(RawFile::kTailOffset, 8)).subgraphs[0];
  const SharedBytes dense = DenseData(graph.tensors[0]);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(dense.data()) % 4, 0);
  EXPECT_EQ(ValuesOf<int32_t>(dense), std::vector({1, 2}));
  EXPECT_EQ(TextOf(graph.operators[0].custom_options.span()), kOneAndTwo);
  EXPECT_TRUE(Read(make(1, 1)).subgraphs[0].tensors[0].data.empty());
  EXPECT_TRUE(Mentions(TryRead(make(RawFile::kTailOffset, 9)), "truncated"));
  EXPECT_TRUE(Mentions(TryRead(make(UINT64_MAX - 3, 8)), "outside"));
}

TEST(Container, SharesAnAlignedFileAndCopesWithAnUnalignedOne) {
  const SharedBytes file = Write(AddModel());
  const std::byte* data = DenseData(Read(file).subgraphs[0].tensors[1]).data();
  EXPECT_TRUE(data > file.data() && data < file.data() + file.size());

  const SharedBytes padded = BytesOf("?" + std::string(TextOf(file.span())));
  const Model model = Read(padded.Part(padded.span().subspan(1)));
  EXPECT_EQ(TextOf(Write(model).span()), TextOf(file.span()));
}

TEST(Container, ExternalWeightsStayInTheModelsFolder) {
  const fs::path root = fs::path(testing::TempDir()) / Format("twite_external_{}", getpid());
  const fs::path folder = root / "model";
  fs::create_directories(folder);
  std::ofstream(folder / "weights.bin") << "..." << kOneAndTwo;
  std::ofstream(root / "outside.bin") << "..." << kOneAndTwo;
  fs::create_symlink(root / "outside.bin", folder / "link.bin");
  const auto make = [](const std::string& name, uint64_t offset = 3) {
    RawFile raw;
    raw.external_files = {schema::CreateExternalFileDirect(raw.builder, name.c_str())};
    raw.external_buffers = {schema::CreateExternalBuffer(raw.builder, 5, 0, offset, 8)};
    raw.AddTensor(0, 5);
    return raw.Finish();
  };

  const Model model = Read(make("weights.bin"), folder);
  EXPECT_EQ(ValuesOf<int32_t>(DenseData(model.subgraphs[0].tensors[0])), std::vector({1, 2}));
  EXPECT_TRUE(Mentions(TryRead(make("weights.bin")), "loaded from a path"));
  EXPECT_TRUE(Mentions(TryRead(make("weights.bin", 4), folder), "outside a file"));
  EXPECT_TRUE(Mentions(TryRead(make("absent.bin"), folder), "cannot find"));
  for (const fs::path& name :
       {fs::path("../outside.bin"), root / "outside.bin", fs::path("link.bin")}) {
    EXPECT_TRUE(Mentions(TryRead(make(name), folder), "within the model's folder")) << name;
  }
  fs::remove_all(root);
}

TEST(Container, BoundsTheWorkThatSharedTablesCanAskFor) {
  RawFile raw;
  const auto name = raw.builder.CreateString(std::string(10000, 'n'));
  raw.tensors.assign(10000, schema::CreateTensor(raw.builder, 0, 0, 0, name));
  EXPECT_TRUE(Mentions(TryRead(raw.Finish()), "share data"));
}

// Any outcome but a model or an Error ends the test program. Says whether it was a model.
bool Survive(const SharedBytes& file) {
  try {
    const Model model = Read(file);
    for (const Subgraph& graph : model.subgraphs) {
      for (const Tensor& tensor : graph.tensors) {
        if (tensor.count() < (1 << 20)) DenseData(tensor);
      }
    }
    ZipEntries(model.appended.span());
    const SharedBytes written = Write(model);
    EXPECT_EQ(TryRead(written).message(), "");
    return true;
  } catch (const Error& error) {
    EXPECT_NE(error.code(), StatusCode::kInternal) << error.what();
    return false;
  }
}

void Mutate(const SharedBytes& file) {
  std::mt19937 random(1);
  int accepted = 0;
  constexpr int kTrials = 2000;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string bytes(TextOf(file.span()));
    for (int i = 0; i <= trial % 3; ++i) {
      const auto value = static_cast<char>(trial % 2 ? random() : random() % 8 - 1);
      bytes[random() % bytes.size()] = value;
    }
    accepted += Survive(BytesOf(bytes));
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, kTrials);
}

TEST(Container, RefusesEveryTruncation) {
  const SharedBytes file = Write(AddModel());

  for (size_t size = 0; size < file.size(); ++size) {
    const Status status = TryRead(SharedBytes::Copy(file.span().first(size)));
    EXPECT_TRUE(Mentions(status, size < 8 ? "not a .tflite" : "truncated")) << size;
  }
}

TEST(Container, SurvivesMutations) { Mutate(Write(AddModel())); }

TEST(Container, SurvivesMutationsOfRealModels) {
  for (const char* name :
       {"litert_sparse_tensor", "litert_gather_string", "litert_multi_subgraphs_while",
        "quantizer_simple_composite", "litert_lstm_quantized", "quantizer_two_signatures_a8w8",
        "support_test_model_nl_classifier_with_associated_label"}) {
    const std::string path = Format("models/small/{}.tflite", name);
    TWITE_NEED_SHARED(path);
    SCOPED_TRACE(name);
    Mutate(MapFile(SharedPath(path)));
  }
}

}  // namespace
}  // namespace twite::tflite
