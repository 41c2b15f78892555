#include "abi/builtin_data.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <type_traits>

#include "abi/tensors.h"
#include "base/error.h"
#include "base/reflect.h"
#include "tensorflow/lite/c/builtin_op_data.h"
#include "tflite/option_enums.h"

namespace twite::abi {
namespace {

using namespace tflite;  // Nearly every name in options.h is used below.

// A field of a C struct.
struct Slot {
  size_t offset;
  size_t size;
  bool is_array;
};

struct SlotLister {
  const void* start;
  std::vector<Slot> slots;

  void Add(const void* field, size_t size, bool is_array) {
    const size_t offset = static_cast<const char*>(field) - static_cast<const char*>(start);
    slots.push_back({offset, size, is_array});
  }

  template <typename T>
  void operator()(const T& field) {
    Add(&field, sizeof(T), std::is_array_v<T>);
  }
};

// How an operator's C struct departs from its table.
struct Quirks {
  // For each field of the table, its position in the struct, or -1 if it has none. Empty if they
  // are in the same order.
  std::vector<int> order;
  // For each field of the table, the version of the operator that brought it in.
  std::vector<int> since;
  // Arrays have one or two entries per dimension, with no count after them.
  bool counts_by_rank = false;
};

// Finds, for each field of a table in turn, its place in the struct.
class Cursor {
 public:
  Cursor(const std::vector<Slot>& slots, const Quirks& quirks, void* data)
      : slots_(slots), quirks_(quirks), data_(static_cast<char*>(data)) {}

 protected:
  // False if the struct, as of `version`, lacks the field.
  bool Advance(int version) {
    const size_t field = field_++;
    slot_ = next_++;
    if (!quirks_.order.empty()) {
      if (quirks_.order[field] < 0) return false;
      slot_ = quirks_.order[field];
    }
    return quirks_.since.empty() || std::max(version, 1) >= quirks_.since[field];
  }

  const Slot& slot() const { return slots_[slot_]; }
  char* place() const { return data_ + slot().offset; }
  bool counted() const { return !quirks_.counts_by_rank; }

  // A list's count follows it, or comes just before a list that ends the struct.
  const Slot& TakeCount() {
    ++next_;
    return slots_[slot_ + 1 < slots_.size() ? slot_ + 1 : slot_ - 1];
  }

  // Integers, of any width, on a little-endian machine.
  void Store(const Slot& at, int64_t value) { std::memcpy(data_ + at.offset, &value, at.size); }
  int64_t Load(const Slot& at) const {
    int64_t value = 0;
    std::memcpy(&value, data_ + at.offset, at.size);
    return at.size == 4 ? static_cast<int32_t>(value) : value;
  }

 private:
  const std::vector<Slot>& slots_;
  const Quirks& quirks_;
  char* data_;
  size_t field_ = 0;
  size_t next_ = 0;
  size_t slot_ = 0;
};

// These C enums start with "unknown".
template <typename T>
constexpr int kShift = std::is_same_v<T, Padding> || std::is_same_v<T, MirrorPadMode> ||
                       std::is_same_v<T, RngAlgorithm>;

// The length of an array with one entry per dimension.
constexpr size_t kArrayRank = TFLITE_STABLEHLO_PAD_PARAMS_MAX_DIMENSION_COUNT;

class Exporter : public Cursor {
 public:
  using Cursor::Cursor;

  template <typename T>
  void operator()(const T& field) {
    if (Advance(INT32_MAX)) Write(field);
  }

 private:
  template <typename T>
  void Write(const T& value) {
    Store(slot(), static_cast<int64_t>(value) + kShift<T>);
  }
  void Write(const DataType& type) { Store(slot(), ToAbi(type)); }
  void Write(const float& value) { std::memcpy(place(), &value, sizeof value); }
  void Write(const std::string& text) { Store(slot(), reinterpret_cast<intptr_t>(text.c_str())); }

  template <typename T>
  void Write(const std::vector<T>& list) {
    if (slot().is_array) {
      const size_t capacity = slot().size / sizeof(T);
      if (list.size() > capacity) {
        Unsupported("its options have a list of {}; LiteRT's kernels take {}", list.size(),
                    capacity);
      }
      auto* array = reinterpret_cast<T*>(place());
      // Absent strides and dilations are ones.
      if (!counted() && list.empty() && capacity == kArrayRank) std::fill_n(array, capacity, 1);
      std::copy_n(list.data(), list.size(), array);
    } else {
      Store(slot(), reinterpret_cast<intptr_t>(list.data()));
    }
    if (counted()) Store(TakeCount(), std::ssize(list));
  }
};

class Importer : public Cursor {
 public:
  Importer(const Cursor& cursor, int version, int rank)
      : Cursor(cursor), version_(version), rank_(rank) {}

  template <typename T>
  void operator()(T& field) {
    if (Advance(version_)) Read(field);
  }

 private:
  template <typename T>
  void Read(T& field) {
    const int64_t value = Load(slot()) - kShift<T>;
    if constexpr (std::is_enum_v<T>) {
      const auto& range = std::get<EnumRange<T>>(kEnums);
      if (value < 0 || value > static_cast<int>(range.last)) {
        Unsupported("its options give the unknown {} {}", range.name, value + kShift<T>);
      }
    }
    field = static_cast<T>(value);
  }

  void Read(DataType& type) {
    const int64_t value = Load(slot());
    if (value == kTfLiteNoType) return;
    if (value < 0 || value > kDataTypeCount)
      Unsupported("its options give the unknown type {}", value);
    type = *FromAbi(static_cast<TfLiteType>(value));
  }

  void Read(float& value) { std::memcpy(&value, place(), sizeof value); }

  void Read(std::string& text) {
    if (const auto* start = reinterpret_cast<const char*>(Load(slot()))) text = start;
  }

  template <typename T>
  void Read(std::vector<T>& list) {
    const bool is_array = slot().is_array;
    const auto* start =
        is_array ? reinterpret_cast<const T*>(place()) : reinterpret_cast<const T*>(Load(slot()));
    const int64_t capacity = is_array ? slot().size / sizeof(T) : start ? INT32_MAX : 0;
    const int64_t count = counted() ? Load(TakeCount()) : rank_ * (capacity / kArrayRank);
    Require(count >= 0 && count <= capacity, "its options have a list of {}; there is room for {}",
            count, capacity);
    list.assign(start, start + count);
  }

  int version_;
  int rank_;
};

struct Codec {
  size_t size;
  std::vector<Slot> slots;
  Quirks quirks;
  void (*write)(const std::any& options, Exporter& exporter);
  std::any (*read)(Importer& importer);
};

template <typename Options, typename Params>
Codec Pair(const Quirks& quirks = {}) {
  const Params params = {};
  SlotLister lister = {&params};
  ForEachField(params, lister);
  return {sizeof(Params), std::move(lister.slots), quirks,
          [](const std::any& options, Exporter& exporter) {
            static const Options kDefaults;
            const auto* given = std::any_cast<Options>(&options);
            ForEachField(given != nullptr ? *given : kDefaults, exporter);
          },
          [](Importer& importer) {
            Options options;
            ForEachField(options, importer);
            return std::any(std::move(options));
          }};
}

std::map<Builtin, Codec> MakeCodecs() {
  using enum Builtin;
  std::map<Builtin, Codec> codecs;
  const auto add = [&](std::initializer_list<Builtin> codes, const Codec& codec) {
    for (const Builtin code : codes) codecs.emplace(code, codec);
  };
  add({ADD}, Pair<AddOptions, TfLiteAddParams>());
  add({ARG_MAX}, Pair<ArgMaxOptions, TfLiteArgMaxParams>());
  add({ARG_MIN}, Pair<ArgMinOptions, TfLiteArgMinParams>());
  add({AVERAGE_POOL_2D, L2_POOL_2D, MAX_POOL_2D}, Pair<Pool2DOptions, TfLitePoolParams>());
  add({BATCH_MATMUL}, Pair<BatchMatMulOptions, TfLiteBatchMatMulParams>());
  add({BIDIRECTIONAL_SEQUENCE_LSTM},
      Pair<BidirectionalSequenceLSTMOptions, TfLiteBidirectionalSequenceLSTMParams>());
  add({BIDIRECTIONAL_SEQUENCE_RNN},
      Pair<BidirectionalSequenceRNNOptions, TfLiteBidirectionalSequenceRNNParams>());
  add({BUCKETIZE}, Pair<BucketizeOptions, TfLiteBucketizeParams>({.order = {1}}));
  add({CALL_ONCE}, Pair<CallOnceOptions, TfLiteCallOnceParams>());
  add({CAST}, Pair<CastOptions, TfLiteCastParams>());
  add({CONCATENATION}, Pair<ConcatenationOptions, TfLiteConcatenationParams>());
  add({CONV_2D}, Pair<Conv2DOptions, TfLiteConvParams>({.since = {1, 1, 1, 1, 1, 1, 8}}));
  add({CONV_3D, CONV_3D_TRANSPOSE},
      Pair<Conv3DOptions, TfLiteConv3DParams>({.order = {0, 3, 1, 2, 7, 6, 4, 5}}));
  add({CUMSUM}, Pair<CumsumOptions, TfLiteCumsumParams>());
  add({DEPTH_TO_SPACE}, Pair<DepthToSpaceOptions, TfLiteDepthToSpaceParams>());
  add({DEPTHWISE_CONV_2D}, Pair<DepthwiseConv2DOptions, TfLiteDepthwiseConvParams>());
  add({DIV}, Pair<DivOptions, TfLiteDivParams>());
  add({EMBEDDING_LOOKUP_SPARSE},
      Pair<EmbeddingLookupSparseOptions, TfLiteEmbeddingLookupSparseParams>());
  add({FAKE_QUANT}, Pair<FakeQuantOptions, TfLiteFakeQuantParams>());
  add({FULLY_CONNECTED},
      Pair<FullyConnectedOptions, TfLiteFullyConnectedParams>({.since = {1, 1, 1, 1, 11}}));
  add({GATHER}, Pair<GatherOptions, TfLiteGatherParams>());
  add({GELU}, Pair<GeluOptions, TfLiteGeluParams>());
  add({HASHTABLE}, Pair<HashtableOptions, TfLiteHashtableParams>());
  add({IF}, Pair<IfOptions, TfLiteIfParams>());
  add({L2_NORMALIZATION}, Pair<L2NormOptions, TfLiteL2NormParams>());
  add({LEAKY_RELU}, Pair<LeakyReluOptions, TfLiteLeakyReluParams>());
  add({LOCAL_RESPONSE_NORMALIZATION},
      Pair<LocalResponseNormalizationOptions, TfLiteLocalResponseNormParams>());
  add({LSH_PROJECTION}, Pair<LSHProjectionOptions, TfLiteLSHProjectionParams>());
  add({LSTM}, Pair<LSTMOptions, TfLiteLSTMParams>());
  add({MEAN, REDUCE_ALL, REDUCE_ANY, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, SUM},
      Pair<ReducerOptions, TfLiteReducerParams>());
  add({MIRROR_PAD}, Pair<MirrorPadOptions, TfLiteMirrorPaddingParams>());
  add({MUL}, Pair<MulOptions, TfLiteMulParams>());
  add({MULTINOMIAL, RANDOM_STANDARD_NORMAL, RANDOM_UNIFORM},
      Pair<RandomOptions, TfLiteRandomParams>());
  add({ONE_HOT}, Pair<OneHotOptions, TfLiteOneHotParams>());
  add({PACK}, Pair<PackOptions, TfLitePackParams>());
  add({REDUCE_WINDOW}, Pair<ReduceWindowOptions, TfLiteReduceWindowParams>());
  add({RESHAPE}, Pair<ReshapeOptions, TfLiteReshapeParams>());
  add({RESIZE_BILINEAR},
      Pair<ResizeBilinearOptions, TfLiteResizeBilinearParams>({.order = {-1, -1, 0, 1}}));
  add({RESIZE_NEAREST_NEIGHBOR},
      Pair<ResizeNearestNeighborOptions, TfLiteResizeNearestNeighborParams>());
  add({REVERSE_SEQUENCE}, Pair<ReverseSequenceOptions, TfLiteReverseSequenceParams>());
  add({RNN}, Pair<RNNOptions, TfLiteRNNParams>());
  add({SHAPE}, Pair<ShapeOptions, TfLiteShapeParams>());
  add({SKIP_GRAM}, Pair<SkipGramOptions, TfLiteSkipGramParams>());
  add({SOFTMAX}, Pair<SoftmaxOptions, TfLiteSoftmaxParams>());
  add({SPACE_TO_DEPTH}, Pair<SpaceToDepthOptions, TfLiteSpaceToDepthParams>());
  add({SPARSE_TO_DENSE}, Pair<SparseToDenseOptions, TfLiteSparseToDenseParams>());
  add({SPLIT}, Pair<SplitOptions, TfLiteSplitParams>());
  add({SPLIT_V}, Pair<SplitVOptions, TfLiteSplitVParams>());
  add({SQUEEZE}, Pair<SqueezeOptions, TfLiteSqueezeParams>());
  add({STABLEHLO_CASE}, Pair<StablehloCaseOptions, TfLiteStablehloCaseParams>());
  add({STABLEHLO_COMPOSITE},
      Pair<StableHLOCompositeOptions, TfLiteStablehloCompositeParams>({.order = {0, 1, 3, -1, 2}}));
  add({STABLEHLO_GATHER}, Pair<StablehloGatherOptions, TfLiteStablehloGatherParams>());
  add({STABLEHLO_PAD},
      Pair<StablehloPadOptions, TfLiteStablehloPadParams>({.counts_by_rank = true}));
  add({STABLEHLO_REDUCE_WINDOW},
      Pair<StablehloReduceWindowOptions, TfLiteStablehloReduceWindowParams>(
          {.counts_by_rank = true}));
  add({STABLEHLO_RNG_BIT_GENERATOR},
      Pair<StablehloRngBitGeneratorOptions, TfLiteStablehloRngBitGeneratorParams>());
  add({STABLEHLO_SCATTER}, Pair<StablehloScatterOptions, TfLiteStablehloScatterParams>());
  add({STRIDED_SLICE},
      Pair<StridedSliceOptions, TfLiteStridedSliceParams>({.since = {1, 1, 1, 1, 1, 8}}));
  add({SUB}, Pair<SubOptions, TfLiteSubParams>());
  add({SVDF}, Pair<SVDFOptions, TfLiteSVDFParams>());
  add({TRANSPOSE_CONV},
      Pair<TransposeConvOptions, TfLiteTransposeConvParams>({.since = {1, 1, 1, 4, 5}}));
  add({UNIDIRECTIONAL_SEQUENCE_LSTM},
      Pair<UnidirectionalSequenceLSTMOptions, TfLiteUnidirectionalSequenceLSTMParams>());
  add({UNIDIRECTIONAL_SEQUENCE_RNN}, Pair<SequenceRNNOptions, TfLiteSequenceRNNParams>());
  add({UNIQUE}, Pair<UniqueOptions, TfLiteUniqueParams>());
  add({UNPACK}, Pair<UnpackOptions, TfLiteUnpackParams>());
  add({VAR_HANDLE}, Pair<VarHandleOptions, TfLiteVarHandleParams>());
  add({WHILE}, Pair<WhileOptions, TfLiteWhileParams>());
  return codecs;
}

const Codec* FindCodec(Builtin code) {
  static const std::map<Builtin, Codec> kCodecs = MakeCodecs();
  const auto found = kCodecs.find(code);
  return found == kCodecs.end() ? nullptr : &found->second;
}

}  // namespace

Malloced<void> ExportBuiltinData(const Operator& op) {
  const Codec* codec = FindCodec(op.code);
  if (codec == nullptr) return nullptr;
  Malloced<void> data(Calloc<char>(codec->size));
  Exporter exporter(codec->slots, codec->quirks, data.get());
  codec->write(op.options, exporter);
  return data;
}

std::any ImportBuiltinData(Builtin code, int version, const void* data, int rank) {
  const Codec* codec = FindCodec(code);
  if (codec == nullptr || data == nullptr) return {};
  Importer importer({codec->slots, codec->quirks, const_cast<void*>(data)}, version, rank);
  return codec->read(importer);
}

}  // namespace twite::abi
