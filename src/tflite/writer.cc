#include "tflite/writer.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"
#include "tflite/options.h"
#include "tflite/options_codec.h"
#include "tflite/schema_generated.h"
#include "tflite/zip.h"

namespace twite::tflite {
namespace {

using flatbuffers::Offset;

constexpr size_t kDataAlignment = 16;

class Writer {
 public:
  explicit Writer(const Model& model) : model_(model) {}

  SharedBytes Write() && {
    buffers_.push_back(schema::CreateBuffer(builder_));
    // A FlatBuffer is built from its end. Writing the data first leaves the tables together at the
    // start of the file, so that reading them touches few pages.
    for (const Subgraph& graph : model_.subgraphs) {
      for (const Tensor& tensor : graph.tensors) BufferIndex(tensor.data);
    }
    const auto metadata = Tables(model_.metadata);
    const auto subgraphs = Tables(model_.subgraphs);
    const auto signatures = Tables(model_.signatures);
    const auto description = builder_.CreateString(model_.description);
    const auto codes = builder_.CreateVector(codes_);
    const auto buffers = builder_.CreateVector(buffers_);
    schema::FinishModelBuffer(
        builder_, schema::CreateModel(builder_, 3, codes, subgraphs, description, buffers, metadata,
                                      signatures));

    RequireRoom(model_.appended.size());
    AlignedBytes file(builder_.GetSize() + model_.appended.size());
    std::memcpy(file.data(), builder_.GetBufferPointer(), builder_.GetSize());
    std::copy_n(model_.appended.data(), model_.appended.size(), file.data() + builder_.GetSize());
    if (!model_.appended.empty()) RebaseZip(file.span());
    return std::move(file).Freeze();
  }

 private:
  void RequireRoom(size_t bytes) const {
    constexpr size_t kMaxSize = FLATBUFFERS_MAX_BUFFER_SIZE - (1 << 20);
    if (builder_.GetSize() + bytes > kMaxSize) Unsupported("cannot write a model of over 2 GB");
  }

  Offset<flatbuffers::Vector<uint8_t>> Blob(const SharedBytes& bytes) {
    if (bytes.empty()) return {};
    RequireRoom(bytes.size());
    builder_.ForceVectorAlignment(bytes.size(), 1, kDataAlignment);
    return builder_.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }

  template <typename T>
  Offset<flatbuffers::Vector<T>> VectorIfAny(const std::vector<T>& values) {
    return values.empty() ? 0 : builder_.CreateVector(values);
  }

  uint32_t BufferIndex(const SharedBytes& data) {
    if (data.empty()) return 0;
    const auto [entry, is_new] =
        buffer_indices_.try_emplace({data.data(), data.size()}, buffers_.size());
    if (is_new) buffers_.push_back(schema::CreateBuffer(builder_, Blob(data)));
    return entry->second;
  }

  uint32_t CodeIndex(const Operator& op) {
    const auto [entry, is_new] =
        code_indices_.try_emplace({op.code, op.custom_name, op.version}, codes_.size());
    if (is_new) {
      const auto code = static_cast<int32_t>(op.code);
      const auto name = op.code == Builtin::CUSTOM ? builder_.CreateString(op.custom_name) : 0;
      const auto narrow_code = static_cast<int8_t>(std::min<int32_t>(code, INT8_MAX));
      codes_.push_back(schema::CreateOperatorCode(builder_, narrow_code, name, op.version, code));
    }
    return entry->second;
  }

  // Each Table names its parts before it uses them, since the order in which arguments are
  // evaluated, and so the bytes, would depend on the compiler.

  Offset<schema::Metadata> Table(const Metadata& entry) {
    const uint32_t buffer = BufferIndex(entry.data);
    return schema::CreateMetadata(builder_, builder_.CreateString(entry.name), buffer);
  }

  Offset<schema::Port> Table(const Signature::Port& port) {
    return schema::CreatePort(builder_, builder_.CreateString(port.name), port.tensor);
  }

  Offset<schema::Signature> Table(const Signature& signature) {
    const auto inputs = Tables(signature.inputs);
    const auto outputs = Tables(signature.outputs);
    const auto key = builder_.CreateString(signature.key);
    return schema::CreateSignature(builder_, inputs, outputs, key, signature.subgraph);
  }

  Offset<schema::SparseDimension> Table(const Sparsity::Dimension& dimension) {
    if (!dimension.compressed) {
      return schema::CreateSparseDimension(builder_, 0, dimension.dense_size);
    }
    const auto [segments_type, segments] = Indices(dimension.segments);
    const auto [indices_type, indices] = Indices(dimension.indices);
    return schema::CreateSparseDimension(builder_, 1, dimension.dense_size, segments_type, segments,
                                         indices_type, indices);
  }

  // In the narrowest type that holds them.
  std::pair<schema::Indices, Offset<void>> Indices(const std::vector<int32_t>& values) {
    uint32_t largest = 0;
    for (const uint32_t value : values) largest = std::max(largest, value);
    if (largest <= UINT8_MAX) {
      const std::vector<uint8_t> narrow(values.begin(), values.end());
      return {schema::Indices::UInt8Indices,
              schema::CreateUInt8IndicesDirect(builder_, &narrow).Union()};
    }
    if (largest <= UINT16_MAX) {
      const std::vector<uint16_t> narrow(values.begin(), values.end());
      return {schema::Indices::UInt16Indices,
              schema::CreateUInt16IndicesDirect(builder_, &narrow).Union()};
    }
    return {schema::Indices::Int32Indices,
            schema::CreateInt32IndicesDirect(builder_, &values).Union()};
  }

  Offset<schema::Sparsity> Table(const Sparsity& sparsity) {
    const auto order = builder_.CreateVector(sparsity.traversal_order);
    const auto block_map = VectorIfAny(sparsity.block_map);
    const auto dimensions = Tables(sparsity.dimensions);
    return schema::CreateSparsity(builder_, order, block_map, dimensions);
  }

  Offset<schema::Quantization> Table(const BlockwiseQuantization& blocks) {
    const auto details = schema::CreateBlockwiseQuantization(builder_, blocks.scales,
                                                             blocks.zero_points, blocks.block_size);
    return schema::CreateQuantization(
        builder_, 0, 0, schema::QuantizationDetails::BlockwiseQuantization, details.Union());
  }

  Offset<schema::Quantization> Table(const Quantization& affine) {
    if (affine.scales.empty()) return {};
    const auto scales = builder_.CreateVector(affine.scales);
    const auto zero_points = builder_.CreateVector(
        std::vector<int64_t>(affine.zero_points.begin(), affine.zero_points.end()));
    return schema::CreateQuantization(builder_, scales, zero_points,
                                      schema::QuantizationDetails::NONE, 0, affine.axis);
  }

  Offset<schema::Tensor> Table(const Tensor& tensor) {
    const auto shape = builder_.CreateVector(tensor.shape);
    const auto name = builder_.CreateString(tensor.name);
    const auto quantization =
        tensor.blockwise ? Table(*tensor.blockwise) : Table(tensor.quantization);
    const auto sparsity = tensor.sparsity ? Table(*tensor.sparsity) : 0;
    const auto signature =
        tensor.shape_signature == tensor.shape ? 0 : VectorIfAny(tensor.shape_signature);
    return schema::CreateTensor(builder_, shape, static_cast<uint8_t>(tensor.element),
                                BufferIndex(tensor.data), name, quantization, tensor.is_variable,
                                sparsity, signature, tensor.has_rank);
  }

  Offset<schema::Operator> Table(const Operator& op) {
    const uint32_t code_index = CodeIndex(op);
    const auto inputs = builder_.CreateVector(op.inputs);
    const auto outputs = builder_.CreateVector(op.outputs);
    const auto intermediates = VectorIfAny(op.intermediates);
    const auto custom_options = Blob(op.custom_options);
    if (op.options.type() == typeid(UnknownOptions)) {
      Unsupported("cannot write {}, whose options are of an unknown kind", Name(op.code));
    }
    const WrittenOptions options = WriteOptions(builder_, op.options);

    schema::OperatorBuilder table(builder_);
    table.add_code_index(code_index);
    table.add_inputs(inputs);
    table.add_outputs(outputs);
    table.add_intermediates(intermediates);
    table.add_custom_options(custom_options);
    if (options.tag < kSecondUnion) {
      table.add_options(options.table);
      table.add_options_tag(options.tag);
    } else {
      table.add_second_options(options.table);
      table.add_second_options_tag(options.tag - kSecondUnion);
    }
    return table.Finish();
  }

  Offset<schema::Subgraph> Table(const Subgraph& graph) {
    const auto tensors = Tables(graph.tensors);
    const auto inputs = builder_.CreateVector(graph.inputs);
    const auto outputs = builder_.CreateVector(graph.outputs);
    const auto operators = Tables(graph.operators);
    const auto name = builder_.CreateString(graph.name);
    return schema::CreateSubgraph(builder_, tensors, inputs, outputs, operators, name);
  }

  template <typename T>
  auto Tables(const std::vector<T>& items)
      -> Offset<flatbuffers::Vector<decltype(Table(items[0]))>> {
    std::vector<decltype(Table(items[0]))> tables;
    for (const T& item : items) {
      tables.push_back(Table(item));
      RequireRoom(0);
    }
    return builder_.CreateVector(tables);
  }

  const Model& model_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset<schema::Buffer>> buffers_;
  std::map<std::pair<const std::byte*, size_t>, uint32_t> buffer_indices_;
  std::vector<Offset<schema::OperatorCode>> codes_;
  std::map<std::tuple<Builtin, std::string_view, int32_t>, uint32_t> code_indices_;
};

}  // namespace

SharedBytes Write(const Model& model) { return Writer(model).Write(); }

}  // namespace twite::tflite
