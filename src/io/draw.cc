#include "io/draw.h"

#include <stb_easy_font.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "io/text.h"

namespace twite::io {
namespace {

using Colour = std::array<uint8_t, 3>;

constexpr Colour kBlack = {0, 0, 0};
// Light enough for black text.
constexpr std::array<Colour, 6> kPalette = {
    {{255, 193, 7}, {0, 229, 255}, {255, 128, 171}, {118, 255, 3}, {255, 145, 0}, {179, 157, 255}}};
constexpr size_t kMaxCaptionLetters = 60;

// The font draws a letter as rectangles, each given by its four corners.
struct Corner {
  float x, y, z;
  uint32_t colour;
};
constexpr size_t kMaxCornersPerLetter = 128;

void Fill(Image& image, const Rectangle& area, const Colour& colour) {
  for (int y = std::max(area.top, 0); y < std::min(area.bottom, image.height); ++y) {
    for (int x = std::max(area.left, 0); x < std::min(area.right, image.width); ++x) {
      std::ranges::copy(colour, &image.pixels[image.Offset(x, y)]);
    }
  }
}

void DrawText(Image& image, int left, int top, int zoom, std::string text) {
  std::vector<Corner> corners(text.size() * kMaxCornersPerLetter);
  const size_t strokes = stb_easy_font_print(0, 0, text.data(), nullptr, corners.data(),
                                             static_cast<int>(std::span(corners).size_bytes()));
  const auto zoomed = [zoom](float position) { return static_cast<int>(position) * zoom; };
  for (size_t i = 0; i < strokes; ++i) {
    const Corner& from = corners[4 * i];
    const Corner& to = corners[4 * i + 2];
    Fill(image,
         {left + zoomed(from.x), top + zoomed(from.y), left + zoomed(to.x), top + zoomed(to.y)},
         kBlack);
  }
}

}  // namespace

void DrawLabelledBox(Image& image, const Rectangle& box, std::string_view caption,
                     int64_t category) {
  const Colour& colour = kPalette[static_cast<uint64_t>(category) % kPalette.size()];
  const int zoom = 1 + std::max(image.width, image.height) / 800;
  const int line = zoom + 1;
  Fill(image, {box.left, box.top, box.right, box.top + line}, colour);
  Fill(image, {box.left, box.bottom - line, box.right, box.bottom}, colour);
  Fill(image, {box.left, box.top, box.left + line, box.bottom}, colour);
  Fill(image, {box.right - line, box.top, box.right, box.bottom}, colour);

  std::string text;
  for (const char32_t letter : DecodeUtf8(caption).substr(0, kMaxCaptionLetters)) {
    text += letter >= ' ' && letter <= '~' ? static_cast<char>(letter) : '?';
  }
  const int width = (stb_easy_font_width(text.data()) + 3) * zoom;
  const int height = stb_easy_font_height(text.data()) * zoom;
  const int left = std::max(std::min(box.left, image.width - width), 0);
  const int top = box.top >= height ? box.top - height : box.top;
  Fill(image, {left, top, left + width, top + height}, colour);
  DrawText(image, left + 2 * zoom, top + 2 * zoom, zoom, text);
}

}  // namespace twite::io
