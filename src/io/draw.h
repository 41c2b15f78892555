// Marking up an image.
#pragma once

#include <cstdint>
#include <string_view>

#include "io/image.h"
#include "io/resize.h"

namespace twite::io {

// Outlines `box` on an RGB image, with `caption` on its top edge. Equal values of `category` get
// equal colours. The font has ASCII only; other characters show as '?'.
void DrawLabelledBox(Image& image, const Rectangle& box, std::string_view caption,
                     int64_t category);

}  // namespace twite::io
