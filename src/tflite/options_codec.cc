#include "tflite/options_codec.h"

#include <array>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "base/reflect.h"
#include "tflite/option_enums.h"

namespace twite::tflite {
namespace {

using flatbuffers::FieldIndexToOffset;
using flatbuffers::voffset_t;

template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

class FieldReader {
 public:
  FieldReader(Source& source, const flatbuffers::Table& table) : source_(source), table_(table) {}

  template <typename T>
  void operator()(T& field) {
    Read(FieldIndexToOffset(index_++), field);
  }

 private:
  static void Verified(bool sound) { Require(sound, "its options are truncated or damaged"); }

  template <typename T>
  void Read(voffset_t slot, T& field) {
    if constexpr (std::is_enum_v<T>) {
      auto value = static_cast<std::underlying_type_t<T>>(field);
      Read(slot, value);
      const auto& range = std::get<EnumRange<T>>(kEnums);
      const auto last = static_cast<int>(range.last);
      Require(std::cmp_greater_equal(value, 0) && value <= last,
              "its options give {} {}; the known values are 0 to {}", range.name, value, last);
      field = static_cast<T>(value);
    } else {
      Verified(table_.VerifyField<Stored<T>>(source_.verifier(), slot, sizeof(T)));
      field = static_cast<T>(table_.GetField<Stored<T>>(slot, field));
    }
  }

  template <typename T>
  void Read(voffset_t slot, std::vector<T>& field) {
    Verified(table_.VerifyOffset(source_.verifier(), slot));
    const auto* vector = table_.GetPointer<const flatbuffers::Vector<T>*>(slot);
    Verified(source_.verifier().VerifyVector(vector));
    field = source_.Copy(vector);
  }

  void Read(voffset_t slot, std::string& field) {
    Verified(table_.VerifyOffset(source_.verifier(), slot));
    const auto* text = table_.GetPointer<const flatbuffers::String*>(slot);
    Verified(source_.verifier().VerifyString(text));
    field = source_.Copy(text);
  }

  Source& source_;
  const flatbuffers::Table& table_;
  voffset_t index_ = 0;
};

// Gathers the fields first, since a table's vectors must be written before it is begun. Fields are
// written even when they hold their defaults.
class FieldWriter {
 public:
  explicit FieldWriter(flatbuffers::FlatBufferBuilder& builder) : builder_(builder) {}

  template <typename T>
  void operator()(const T& field) {
    static_assert(sizeof(T) == 1 || sizeof(T) == 4 || sizeof(T) == 8);
    uint64_t bits = 0;
    std::memcpy(&bits, &field, sizeof(T));
    fields_.push_back({sizeof(T), bits});
  }

  template <typename T>
  void operator()(const std::vector<T>& field) {
    fields_.push_back({kOffset, builder_.CreateVector(field).o});
  }

  void operator()(const std::string& field) {
    fields_.push_back({kOffset, builder_.CreateString(field).o});
  }

  flatbuffers::Offset<schema::Options> Finish() {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    voffset_t index = 0;
    for (const auto [size, bits] : fields_) {
      const voffset_t slot = FieldIndexToOffset(index++);
      if (size == kOffset) builder_.AddOffset(slot, flatbuffers::Offset<void>(bits));
      if (size == 1) builder_.AddElement<uint8_t>(slot, bits);
      if (size == 4) builder_.AddElement<uint32_t>(slot, bits);
      if (size == 8) builder_.AddElement<uint64_t>(slot, bits);
    }
    return builder_.EndTable(start);
  }

 private:
  static constexpr size_t kOffset = 0;
  struct Field {
    size_t size;  // Of a scalar, or kOffset.
    uint64_t bits;
  };

  flatbuffers::FlatBufferBuilder& builder_;
  std::vector<Field> fields_;
};

struct Codec {
  int tag;
  const std::type_info* type;
  std::any (*read)(FieldReader&);
  void (*write)(FieldWriter&, const std::any&);
};

template <typename Options>
constexpr Codec MakeCodec() {
  return {Options::kTag, &typeid(Options),
          [](FieldReader& reader) {
            Options options;
            ForEachField(options, reader);
            return std::any(std::move(options));
          },
          [](FieldWriter& writer, const std::any& options) {
            ForEachField(*std::any_cast<Options>(&options), writer);
          }};
}

template <typename... Options>
constexpr auto MakeCodecs(OptionsList<Options...> /*list*/) {
  return std::array{MakeCodec<Options>()...};
}

constexpr auto kCodecs = MakeCodecs(AllOptions{});

// An absent table means all zeros. These are the operators that can run so, and for which that
// differs from the defaults.
std::any AbsentOptions(Builtin code) {
  if (code == Builtin::ADD) return AddOptions{.pot_scale_int16 = false};
  if (code == Builtin::SUB) return SubOptions{.pot_scale_int16 = false};
  if (code == Builtin::BIDIRECTIONAL_SEQUENCE_LSTM) {
    return BidirectionalSequenceLSTMOptions{.time_major = false};
  }
  return {};
}

}  // namespace

std::any ReadOptions(Source& source, const schema::Operator& op, Builtin code) {
  const bool second = op.second_options_tag() != 0;
  const int tag = second ? kSecondUnion + op.second_options_tag() : op.options_tag();
  const auto* table =
      reinterpret_cast<const flatbuffers::Table*>(second ? op.second_options() : op.options());
  if (tag == 0 || !table) return AbsentOptions(code);

  FieldReader reader(source, *table);
  for (const Codec& codec : kCodecs) {
    if (codec.tag == tag) return codec.read(reader);
  }
  const bool has_fields =
      flatbuffers::ReadScalar<voffset_t>(table->GetVTable()) > FieldIndexToOffset(0);
  return has_fields ? UnknownOptions{tag} : AbsentOptions(code);
}

WrittenOptions WriteOptions(flatbuffers::FlatBufferBuilder& builder, const std::any& options) {
  if (!options.has_value()) return {};
  for (const Codec& codec : kCodecs) {
    if (*codec.type != options.type()) continue;
    FieldWriter writer(builder);
    codec.write(writer, options);
    return {codec.tag, writer.Finish()};
  }
  Unsupported("its options are of a kind that cannot be written");
}

}  // namespace twite::tflite
