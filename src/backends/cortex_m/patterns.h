// The nodes that both extensions have kernels for, in the forms that those kernels take.
#pragma once

#include <optional>
#include <vector>

#include "backends/cortex_m/channels.h"
#include "backends/device_op.h"
#include "kernels/cortex_m/shapes.h"
#include "kernels/portable/quantized.h"

namespace twite::cortex_m {

// One image, int8 in and int8 or int16 out, with constant weights that have no zero point.
struct Convolution {
  portable::ConvShape shape;
  ImageShape device_shape;
  std::vector<Channel> channels;
  bool wide = false;  // Whether the output is int16.

  // Whether every result below the zero point is clamped.
  bool relu() const { return device_shape.output.min >= device_shape.output.zero_point; }

  // For a kernel whose first operand is the input and whose fifth is the output.
  // A band's last pixels may not make a whole tile of `tile_pixels`; each then costs `lone_pixel`
  // more.
  graph::DeviceTraits Traits(double per_product, double per_output, int32_t tile_pixels = 1,
                             double lone_pixel = 0) const;

  // Gives the node the operands of a tuned depthwise convolution.
  void RewireAsDepthwise(graph::Graph& graph, graph::Node& node, SharedBytes weights) const;
};

std::optional<Convolution> AsConvolution(const graph::Graph& graph, const graph::Node& node);

// One sequence, forward in time, of the int8 LSTM without options.
struct Recurrence {
  portable::RecurrentShape shape;
  PlainCell cell;
  std::vector<Channel> channels;  // The recurrent weights, as [gate, unit].

  // Gives the node the operands of a tuned LSTM, and returns the traits to go with them.
  graph::DeviceTraits Rewire(graph::Graph& graph, graph::Node& node, SharedBytes weights,
                             size_t scratch_bytes, double per_product, double per_unit) const;
};

std::optional<Recurrence> AsRecurrence(const graph::Graph& graph, const graph::Node& node);

// Of two int8 tensors of one shape. It swaps the node's operands if the second has the larger
// scale.
std::optional<AddShape> AsAddition(graph::Node& node);

graph::DeviceTraits AdditionTraits(const AddShape& add, double per_element);

// What one extension does with each kind of node. A handler may leave its node as it is.
struct Extension {
  void (*convolution)(graph::Graph& graph, graph::Node& node, const Convolution& conv);
  void (*recurrence)(graph::Graph& graph, graph::Node& node, Recurrence&& lstm);
  void (*addition)(graph::Node& node, const AddShape& add);
  void (*other)(graph::Node& node) = nullptr;
};

// Prunes dead channels, then hands each node to its handler.
void TuneNodes(graph::Graph& graph, const Extension& extension);

}  // namespace twite::cortex_m
