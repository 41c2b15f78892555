// A window that slides along one axis of an image.
#pragma once

#include <stdint.h>

namespace twite {
namespace portable {

struct Window {
  int32_t input;   // The image's extent.
  int32_t output;  // How many places the window takes.
  int32_t taps;
  int32_t stride;
  int32_t dilation;
  int32_t pad;  // Before the image. The padding after it follows from `output`.

  // Where a tap falls; outside [0, input) is padding.
  int32_t Source(int32_t place, int32_t tap) const { return place * stride + tap * dilation - pad; }
  bool Inside(int32_t source) const { return source >= 0 && source < input; }

  // The extent that `places` neighbouring windows cover.
  int32_t Span(int32_t places) const { return (places - 1) * stride + (taps - 1) * dilation + 1; }
};

}  // namespace portable
}  // namespace twite
