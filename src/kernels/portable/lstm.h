// The LSTM. This is the one loop; a Cell from lstm_cells.h gives the arithmetic.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/recurrence.h"

namespace twite {
namespace portable {

// Operands that have a part for each gate hold them in this order. A cell whose input gate is
// coupled to its forget gate has only the first three.
enum LstmGate : int32_t { kForgetGate, kCandidateGate, kOutputGate, kInputGate, kLstmGates };

template <typename Cell>
struct Lstm {
  using Gate = typename Cell::Gate;  // Also the type of the cell's memory.
  using Weight = typename Cell::Weight;
  using Bias = typename Cell::Bias;
  using Hidden = typename Cell::Hidden;  // What the cell gives, before any projection.
  using Output = typename Cell::Output;

  // The constants of a step. All but the weights may be absent.
  struct Parameters {
    const Weight* weights;  // [gate, unit, depth].
    const Bias* offsets;    // [gate, unit]: what the output's zero point adds to each sum.
    const uint16_t* table;  // See interpolate.h.
    const Gate* peepholes;  // [gate, unit], with zeros for the candidate.
    const Gate* norm_weights;
    const Bias* norm_biases;
  };

  RecurrentShape shape;
  int32_t gates;
  Cell cell;

  // `sums` is scratch for every gate of every unit. Only a projection needs the scratch `hidden`.
  void Run(const Gate* projected, const Weight* weights, const Bias* offsets, const uint16_t* table,
           const Gate* peepholes, const Gate* norm_weights, const Bias* norm_biases,
           const Weight* projection, const Bias* projection_biases, Output* state, Gate* memory,
           Gate* sums, Hidden* hidden, Output* output) const {
    const Parameters parameters = {weights, offsets, table, peepholes, norm_weights, norm_biases};
    const bool projects = Cell::kExtended && projection != nullptr;
    for (int32_t sequence = 0; sequence < shape.batch; ++sequence) {
      for (int32_t turn = 0; turn < shape.steps(); ++turn) {
        const ptrdiff_t row = shape.Row(sequence, turn);
        Recur(parameters, projected + row * gates * shape.units, state, sums);
        Step(parameters, sums, memory, projects ? hidden : reinterpret_cast<Hidden*>(state));
        if (projects) Project(projection, projection_biases, hidden, state);
        memcpy(output + row * shape.outputs, state,
               static_cast<size_t>(shape.outputs) * sizeof(Output));
      }
      state += shape.outputs;
      memory += shape.units;
    }
  }

  void Recur(const Parameters& parameters, const Gate* projected, const Output* state,
             Gate* sums) const {
    const int32_t depth = shape.depth();
    for (int32_t gate = 0, row = 0; gate < gates; ++gate) {
      for (int32_t unit = 0; unit < shape.units; ++unit, ++row) {
        const auto sum =
            Cell::Dot(parameters.weights + row * depth, shape.diagonal ? state + unit : state,
                      depth, parameters.offsets != nullptr ? parameters.offsets[row] : 0);
        sums[row] = cell.Join(gate, projected[row], sum);
      }
    }
  }

  void Step(const Parameters& parameters, Gate* sums, Gate* memory, Hidden* hidden) const {
    const int32_t units = shape.units;
    const uint16_t* table = parameters.table;
    for (int32_t gate = 0; gate < gates; ++gate) {
      if (gate != kOutputGate) Extend(parameters, gate, memory, sums);
    }
    for (int32_t unit = 0; unit < units; ++unit) {
      const Gate* own = sums + unit;
      const auto forget = cell.Open(own[kForgetGate * units], table);
      const auto admit = gates == kLstmGates ? cell.Open(own[kInputGate * units], table)
                                             : Cell::Complement(forget);
      memory[unit] = cell.Update(forget, memory[unit], admit, own[kCandidateGate * units], table);
    }
    Extend(parameters, kOutputGate, memory, sums);  // Its peephole sees the new memory.
    for (int32_t unit = 0; unit < units; ++unit) {
      hidden[unit] =
          cell.Emit(cell.Open(sums[kOutputGate * units + unit], table), memory[unit], table);
    }
  }

  // Adds a gate's peephole and layer normalisation.
  void Extend(const Parameters& parameters, int32_t gate, const Gate* memory, Gate* sums) const {
    if (!Cell::kExtended) return;
    const int32_t first = gate * shape.units;
    sums += first;
    for (int32_t unit = 0; parameters.peepholes != nullptr && unit < shape.units; ++unit) {
      sums[unit] = cell.Peep(gate, sums[unit], parameters.peepholes[first + unit], memory[unit]);
    }
    if (parameters.norm_weights != nullptr) {
      cell.Normalize(gate, parameters.norm_weights + first, parameters.norm_biases + first,
                     shape.units, sums);
    }
  }

  void Project(const Weight* weights, const Bias* biases, const Hidden* hidden,
               Output* state) const {
    for (int32_t i = 0; i < shape.outputs; ++i, weights += shape.units) {
      state[i] = cell.Project(weights, hidden, shape.units, biases != nullptr ? biases[i] : 0);
    }
  }

  int64_t MultiplyAccumulates() const {
    return int64_t{shape.batch} * shape.steps() * gates * shape.units * shape.depth();
  }
};

}  // namespace portable
}  // namespace twite
