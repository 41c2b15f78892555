// Whether a model's operators have kernels.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tflite/model.h"

namespace twite::ops {

class Claims;

// The kernel that the user gave for `op`, or null.
const KernelRegistration* FindKernel(std::span<const KernelRegistration> kernels,
                                     const tflite::Operator& op);

// What keeps Twite's own definition from running `op`, if anything. It lists no nodes.
std::optional<Obstacle> DefinitionObstacle(const tflite::Subgraph& subgraph,
                                           const tflite::Operator& op);

// What keeps `entry`, and the subgraphs that it calls, from running, in order of appearance.
std::vector<Obstacle> FindObstacles(const tflite::Model& model, int entry,
                                    std::span<const KernelRegistration> kernels = {},
                                    const Claims* claims = nullptr);

// Fails with one message that lists them all.
void RequireSupported(const tflite::Model& model, int entry,
                      std::span<const KernelRegistration> kernels = {},
                      const Claims* claims = nullptr);

// A failure to compile, with what would cure it. Throws it if the model is not the cause.
Obstacle ObstacleOf(const Status& failure);

}  // namespace twite::ops
