// Rewrites of the core graph that help on every target. None changes a bit of an integer result.
#pragma once

#include "graph/graph.h"

namespace twite::passes {

// The passes below that take no settings, in a good order.
void Optimize(graph::Graph& graph);

// Drops nodes whose results nothing uses, and frees the constants that only they read.
void RemoveDeadNodes(graph::Graph& graph);

// Turns all that is a function of one 8-bit value into one table, and drops a table that changes
// nothing.
void FuseTables(graph::Graph& graph);

// Where float tensors are only rearranged, mirrored or joined and then quantised, quantises first.
// Converters leave such operators in float, between a DEQUANTIZE and a QUANTIZE.
void QuantizeBeforeCopies(graph::Graph& graph);

// Turns a float ReLU into the fused activation of the convolution or arithmetic before it.
void FuseClips(graph::Graph& graph);

// Turns a copy of a copy into one, and drops a copy that leaves the order as it is.
void FuseCopies(graph::Graph& graph);

// Makes the producer of a contiguous part of a concatenation write straight into its place. The
// whole then lives longer, so Optimize leaves this to targets that have memory to spare.
void PlaceParts(graph::Graph& graph);

// Drops the copies of variables that are read or assigned, where nodes can use the state itself.
// Those nodes then cannot move, so it comes after every pass that fuses them.
void UseStateInPlace(graph::Graph& graph);

// Turns zero padding of an image into the padding of the convolutions that read it.
void FusePadding(graph::Graph& graph);

// Removes channels that are constant for every input from between two convolutions, as far as
// leaves a multiple of `granule`, or for floats of twice that. Each back end calls it with the
// number that suits its kernels.
void PruneChannels(graph::Graph& graph, int32_t granule);

}  // namespace twite::passes
