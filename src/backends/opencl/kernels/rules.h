// Which core operators have an OpenCL kernel. Each family recognises its own nodes.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "backends/opencl/kernels/writer.h"

namespace twite::opencl {

// A node's kernel, or why it has none. Making one is cheap: the work is in `write`. It points into
// the node, which must outlive it.
struct Rule {
  std::function<void(KernelWriter&)> write;
  std::string objection;
};

inline Rule Object(std::string objection) { return {nullptr, std::move(objection)}; }

// These give nothing for a node of another family.
std::optional<Rule> ConvolutionRule(const graph::Graph& graph, const graph::Node& node,
                                    const Traits& traits);
std::optional<Rule> ElementwiseRule(const graph::Node& node, const Traits& traits);
std::optional<Rule> MatMulRule(const graph::Node& node);
std::optional<Rule> MovementRule(const graph::Node& node);
std::optional<Rule> ReductionRule(const graph::Node& node);
std::optional<Rule> ResizeRule(const graph::Node& node);
std::optional<Rule> SoftmaxRule(const graph::Node& node);

// Makes `node` part of the writer's epilogue, if it is elementwise and one of its inputs is the
// whole of the writer's tail.
bool FuseElementwise(KernelWriter& writer, const graph::Node& node);

}  // namespace twite::opencl
