#include "io/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "base/math.h"
#include "base/text.h"
#include "io/text.h"

namespace twite::io {
namespace {

constexpr std::array<std::pair<std::string_view, DataType>, 14> kTypeCodes = {{
    {"f2", DataType::kFloat16},
    {"f4", DataType::kFloat32},
    {"f8", DataType::kFloat64},
    {"i1", DataType::kInt8},
    {"i2", DataType::kInt16},
    {"i4", DataType::kInt32},
    {"i8", DataType::kInt64},
    {"u1", DataType::kUInt8},
    {"u2", DataType::kUInt16},
    {"u4", DataType::kUInt32},
    {"u8", DataType::kUInt64},
    {"b1", DataType::kBool},
    {"c8", DataType::kComplex64},
    {"c16", DataType::kComplex128},
}};

struct Header {
  TensorType type;
  char kind = 0;  // NumPy's letter for the type.
  size_t element_bytes = 0;
  size_t word_bytes = 1;  // The unit that byte order applies to.
  bool big_endian = false;
  bool fortran_order = false;
};

[[noreturn]] void Damaged(std::string_view what) {
  Fail(StatusCode::kIoError, "not a valid .npy file: {}", what);
}

// The rest of the header, from the value of `key` on. The header is a Python dictionary.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) Damaged(Format("its header has no '{}'", key));
  return Trim(header.substr(colon + 1));
}

int32_t ParseCount(std::string_view text) {
  if (text.ends_with('L')) text.remove_suffix(1);  // As Python 2 wrote it.
  int32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) {
    Damaged(Format("'{}' is not a size from 0 to {}", text.substr(0, 40), INT32_MAX));
  }
  return count;
}

Shape ParseShape(std::string_view value) {
  const size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) Damaged("its shape is no tuple");
  Shape shape;
  for (std::string_view rest = Trim(value.substr(1, close - 1)); !rest.empty();) {
    const size_t comma = rest.find(',');
    shape.push_back(ParseCount(Trim(rest.substr(0, comma))));
    rest = comma == std::string_view::npos ? "" : Trim(rest.substr(comma + 1));
  }
  CheckShape(shape, StatusCode::kIoError);
  return shape;
}

void ParseType(std::string_view value, Header& header) {
  if (value.find_first_of("'\"") != 0) {
    Fail(StatusCode::kIoError, "it holds records; save one field as a plain array");
  }
  std::string_view code = value.substr(1, value.find(value[0], 1) - 1);
  header.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (code.empty()) Damaged("its type is empty");
  header.kind = code[0];
  if (header.kind == 'S' || header.kind == 'U') {
    header.type.element = DataType::kString;
    header.word_bytes = header.kind == 'U' ? 4 : 1;
    header.element_bytes = ParseCount(code.substr(1)) * header.word_bytes;
    if (header.element_bytes == 0) Damaged("its strings have no width");
    return;
  }
  const auto* known = std::ranges::find(kTypeCodes, code, [](auto& pair) { return pair.first; });
  if (known == kTypeCodes.end()) {
    Fail(StatusCode::kIoError, "it holds {}; save an array of numbers or strings",
         header.kind == 'O' ? "pickled objects" : Format("the type '{}'", code.substr(0, 40)));
  }
  header.type.element = known->second;
  header.element_bytes = BitsPerElement(known->second) / 8;
  header.word_bytes = header.element_bytes / (header.kind == 'c' ? 2 : 1);
}

// Leaves `file` at the first element.
Header ReadHeader(std::string_view& file) {
  if (file.starts_with("PK")) Damaged("it is a .npz archive; save one array with numpy.save");
  if (!file.starts_with(kNpyMagic) || file.size() < 12) Damaged("it does not start as one");
  const size_t length_bytes = file[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &file[8], length_bytes);
  file.remove_prefix(8 + length_bytes);
  if (length > file.size()) Damaged("its header is cut short");
  const std::string_view text = file.substr(0, length);
  file.remove_prefix(length);

  Header header;
  ParseType(ValueOf(text, "descr"), header);
  header.type.shape = ParseShape(ValueOf(text, "shape"));
  header.fortran_order = ValueOf(text, "fortran_order").starts_with("True");
  return header;
}

std::vector<std::byte> ToRowMajor(const std::vector<std::byte>& bytes, const Header& header) {
  const Shape& shape = header.type.shape;
  std::vector<std::byte> result(bytes.size());
  for (size_t source = 0; source * header.element_bytes < bytes.size(); ++source) {
    // The first axis varies fastest in the source and slowest in the target.
    size_t target = 0;
    size_t rest = source;
    for (const int32_t extent : shape) {
      target = target * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&result[target * header.element_bytes], &bytes[source * header.element_bytes],
                header.element_bytes);
  }
  return result;
}

std::vector<std::string> ToStrings(std::string_view bytes, const Header& header) {
  std::vector<std::string> strings;
  for (size_t start = 0; start < bytes.size(); start += header.element_bytes) {
    std::string text(bytes.substr(start, header.element_bytes));
    if (header.kind == 'U') {
      std::u32string wide(text.size() / 4, 0);
      std::memcpy(wide.data(), text.data(), text.size());
      text = EncodeUtf8(wide);
    }
    text.erase(text.find_last_not_of('\0') + 1);
    strings.push_back(std::move(text));
  }
  return strings;
}

std::string Encode(std::string_view code, const Shape& shape, std::string_view elements) {
  std::string header = Format("{{'descr': '<{}', 'fortran_order': False, 'shape': (", code);
  for (const int32_t extent : shape) header += Format("{},", extent);
  header += ")}";
  constexpr size_t kPrefixBytes = 10;
  header.resize(RoundUp(kPrefixBytes + header.size() + 1, 64) - kPrefixBytes - 1, ' ');
  header += '\n';

  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return file.append(header).append(elements);
}

}  // namespace

Array DecodeNpy(std::string_view file) {
  const Header header = ReadHeader(file);
  if (file.size() / header.element_bytes != static_cast<size_t>(header.type.count()) ||
      file.size() % header.element_bytes != 0) {
    Damaged(Format("its header says {}, but {} bytes follow", header.type, file.size()));
  }
  const std::span<const std::byte> elements = std::as_bytes(std::span(file));
  std::vector<std::byte> bytes(elements.begin(), elements.end());
  if (header.big_endian) {
    for (size_t start = 0; start < bytes.size(); start += header.word_bytes) {
      std::ranges::reverse(std::span(bytes).subspan(start, header.word_bytes));
    }
  }
  if (header.fortran_order) bytes = ToRowMajor(bytes, header);
  if (header.type.element != DataType::kString) return {header.type, std::move(bytes)};
  return {.type = header.type, .strings = ToStrings(AsText(bytes), header)};
}

std::string EncodeNpy(const Array& array) {
  const TensorType& type = array.type;
  if (type.element == DataType::kString) {
    size_t width = 1;
    for (const std::string& text : array.strings) width = std::max(width, text.size());
    std::string elements;
    for (const std::string& text : array.strings) {
      elements.append(text).append(width - text.size(), '\0');
    }
    return Encode(Format("S{}", width), type.shape, elements);
  }
  for (const auto& [code, element] : kTypeCodes) {
    if (element == type.element) return Encode(code, type.shape, AsText(array.bytes));
  }
  return EncodeNpy(FromRealValues({DataType::kFloat32, type.shape}, RealValues(array)));
}

}  // namespace twite::io
