// Judges a simulation against the host.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/simulator.h"

namespace twite::sim {

// What the host gave for each of the firmware's outputs. A bounded one is cut to its extent.
codegen::Tensors HostOutputs(const codegen::Firmware& firmware,
                             const std::function<TensorView(int)>& output);

// What differs from the host's outputs for each run, or from what the generated header promises.
std::vector<std::string> FindFaults(const codegen::Firmware& firmware,
                                    const std::vector<codegen::Tensors>& expected,
                                    const Simulation& simulation);

}  // namespace twite::sim
