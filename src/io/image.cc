#include "io/image.h"

#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <memory>

#include "base/error.h"

namespace twite::io {
namespace {

constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";

const uint8_t* Bytes(std::string_view file) {
  return reinterpret_cast<const uint8_t*>(file.data());
}

// The eXIf chunk of a PNG file, under the header that it would have in a JPEG file.
std::string ExifOfPng(std::string_view file) {
  constexpr std::string_view kHeader("Exif\0\0", 6);
  constexpr size_t kFraming = 12;  // A chunk's length and type before it, and its checksum after.
  for (size_t start = kPngSignature.size(); start + kFraming <= file.size();) {
    const size_t length = exif_get_long(Bytes(file) + start, EXIF_BYTE_ORDER_MOTOROLA);
    if (file.substr(start + 4, 4) == "eXIf") {
      const std::string_view chunk = file.substr(start + 8, length);
      return std::string(chunk.starts_with(kHeader) ? "" : kHeader).append(chunk);
    }
    start += kFraming + length;
  }
  return {};
}

// The Exif orientation, from 1 (upright) to 8.
int Orientation(std::string_view file) {
  std::string chunk;
  if (file.starts_with(kPngSignature)) file = chunk = ExifOfPng(file);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(Bytes(file), file.size()), exif_data_unref);
  if (!exif) return 1;
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

// ITU-R 601 luma, in 16-bit fixed point.
uint8_t Grey(const uint8_t* rgb) {
  return (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + (1 << 15)) >> 16;
}

// Feeds the decoder from memory, and notes when it wants more than there is: it takes the missing
// part of a BMP as black.
struct Source {
  static int Read(void* self, char* buffer, int size) {
    auto& source = *static_cast<Source*>(self);
    source.overran |= source.rest.empty();
    const size_t count = source.rest.copy(buffer, size);
    source.rest.remove_prefix(count);
    return static_cast<int>(count);
  }
  static void Skip(void* self, int count) {
    std::string_view& rest = static_cast<Source*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(count, rest.size()));
  }
  static int AtEnd(void* self) { return static_cast<Source*>(self)->rest.empty() ? 1 : 0; }

  std::string_view rest;
  bool overran = false;
};

[[noreturn]] void FailToDecode(const char* reason) {
  Fail(StatusCode::kIoError,
       "cannot decode it as an image ({}); PNG, JPEG, BMP, GIF and binary PNM files are read",
       reason != nullptr ? reason : "damaged");
}

// Takes the next number from the header of a PNM file, with the one space that ends it.
uint32_t TakeNumber(std::string_view& rest) {
  const auto skip_to = [&](size_t place) { rest.remove_prefix(std::min(place, rest.size())); };
  while (skip_to(rest.find_first_not_of(" \t\r\n")), rest.starts_with('#')) {
    skip_to(rest.find_first_of("\r\n"));
  }
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  if (error != std::errc()) FailToDecode("damaged header");
  skip_to(end - rest.begin() + 1);
  return number;
}

// A PNM file says which value is white. The decoder takes that to be 255, and gets the byte order
// of wider samples wrong, so it is given only files for which 255 is right.
std::string WithByteSamples(std::string_view file) {
  std::string_view rest = file.substr(2);
  const uint32_t width = TakeNumber(rest);
  const uint32_t height = TakeNumber(rest);
  const uint32_t white = TakeNumber(rest);
  if (white == 0 || white > UINT16_MAX) FailToDecode("damaged header");
  const size_t step = white > UINT8_MAX ? 2 : 1;
  const size_t samples = size_t{std::min<uint32_t>(width, INT32_MAX)} * height;
  if (rest.size() / step / (file[1] == '6' ? 3 : 1) < samples) FailToDecode("it is cut short");
  std::string plain = Format("{} {} {} 255\n", file.substr(0, 2), width, height);
  for (size_t i = 0; i + step <= rest.size(); i += step) {
    const uint8_t* sample = Bytes(rest) + i;
    const uint32_t value =
        std::min<uint32_t>(step == 2 ? sample[0] << 8 | sample[1] : *sample, white);
    plain += static_cast<char>((value * UINT8_MAX + white / 2) / white);
  }
  return plain;
}

}  // namespace

Image DecodeImage(std::string_view file, int channels) {
  std::string plain;
  if (file.starts_with("P5") || file.starts_with("P6")) file = plain = WithByteSamples(file);
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  if (file.size() > INT_MAX) FailToDecode("larger than 2 GiB");
  if (stbi_info_from_memory(Bytes(file), static_cast<int>(file.size()), &width, &height,
                            &stored_channels) == 0) {
    FailToDecode("unknown or damaged header");
  }
  // A BMP that is stored top row first has a negative height.
  if (std::abs(int64_t{width} * height) > kMaxImagePixels) {
    Fail(StatusCode::kIoError, "the image is {}x{}; the limit is {} pixels", width, height,
         kMaxImagePixels);
  }

  const int decoded_channels = std::max(channels, 3);
  const stbi_io_callbacks callbacks = {Source::Read, Source::Skip, Source::AtEnd};
  Source source = {file};
  const std::unique_ptr<uint8_t, void (*)(void*)> decoded(
      stbi_load_from_callbacks(&callbacks, &source, &width, &height, &stored_channels,
                               decoded_channels),
      stbi_image_free);
  if (source.overran) FailToDecode("it is cut short");
  if (!decoded) FailToDecode(stbi_failure_reason());
  if (width <= 0 || height <= 0) FailToDecode("it has no pixels");

  const int orientation = Orientation(file);
  const bool transposed = orientation >= 5;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirror_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image image(transposed ? height : width, transposed ? width : height, channels);
  const uint8_t* pixel = decoded.get();
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column, pixel += decoded_channels) {
      const int x = mirror_x ? width - 1 - column : column;
      const int y = mirror_y ? height - 1 - row : row;
      uint8_t* target = &image.pixels[transposed ? image.Offset(y, x) : image.Offset(x, y)];
      if (channels == 1) {
        *target = Grey(pixel);
      } else {
        std::copy_n(pixel, channels, target);
      }
    }
  }
  return image;
}

Image ToRgb(const Image& image) {
  Image rgb(image.width, image.height, 3);
  for (size_t i = 0; i < rgb.pixels.size(); ++i) {
    rgb.pixels[i] = image.pixels[i / 3 * image.channels + (image.channels == 1 ? 0 : i % 3)];
  }
  return rgb;
}

std::string EncodeImage(const Image& image, std::string_view extension) {
  std::string file;
  const auto append = [](void* text, void* bytes, int size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
  };
  const auto& [width, height, channels, pixels] = image;
  int written = 0;
  if (extension == ".png") {
    written = stbi_write_png_to_func(append, &file, width, height, channels, pixels.data(), 0);
  } else if (extension == ".jpg" || extension == ".jpeg") {
    constexpr int kQuality = 92;
    written =
        stbi_write_jpg_to_func(append, &file, width, height, channels, pixels.data(), kQuality);
  } else if (extension == ".bmp") {
    written = stbi_write_bmp_to_func(append, &file, width, height, channels, pixels.data());
  } else {
    Fail(StatusCode::kInvalidArgument, "cannot write an image as '{}'; use .png, .jpg or .bmp",
         extension);
  }
  if (written == 0) Fail(StatusCode::kOutOfMemory, "out of memory while encoding an image");
  return file;
}

}  // namespace twite::io
