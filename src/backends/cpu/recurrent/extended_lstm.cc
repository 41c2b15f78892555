#include "backends/cpu/recurrent/extended_lstm.h"

#include <algorithm>

namespace twite::cpu {

using portable::kCandidateGate;
using portable::kForgetGate;
using portable::kInputGate;
using portable::kOutputGate;

ExtendedLstm::ExtendedLstm(const portable::ExtendedInt8Lstm& lstm, simd::PackedMatrix weights,
                           simd::PackedMatrix projection, simd::Isa isa)
    : shape_(lstm.shape),
      rows_{lstm.gates, shape_.units, simd::KernelsFor<simd::Int8RecurrentKernels>(isa).lanes},
      list_(RoundUp<size_t>(std::max(shape_.units, shape_.outputs), kAlignment)),
      cell_{.kept = lstm.cell.kept,
            .admitted = lstm.cell.admitted,
            .emitted = lstm.cell.emitted,
            .memory_range = lstm.cell.memory_range,
            .hidden_range = lstm.cell.hidden_range,
            .extensions = lstm.cell.extensions},
      memory_curve_(lstm.cell.curves),
      weights_(weights),
      projection_(projection),
      products_(&simd::KernelsFor<simd::Int8RecurrentKernels>(isa)),
      curves_(&simd::KernelsFor<simd::SeriesCurveKernels>(isa)) {
  std::ranges::copy(lstm.cell.recurrent, cell_.recurrent);
}

size_t ExtendedLstm::sum_bytes() const { return std::max(rows_.height(), list_) * sizeof(int32_t); }

int16_t* ExtendedLstm::List(void* const* operands, int index) const {
  return Address<int16_t>(operands, kHiddenScratch) + index * list_;
}

void ExtendedLstm::Multiply(void* const* operands, simd::PackedMatrix matrix, int position,
                            const int8_t* codes, int32_t count) const {
  matrix.weights = Address<uint8_t>(operands, position);
  products_->multiply(matrix, codes, count, reinterpret_cast<uint8_t*>(List(operands, kStaged)),
                      Address<int32_t>(operands, kSumScratch));
}

void ExtendedLstm::OpenGate(void* const* operands, int32_t gate, const int16_t* projected,
                            const int16_t* memory) const {
  const int32_t units = shape_.units;
  const int32_t first = gate * units;
  const int32_t* sums = Address<int32_t>(operands, kSumScratch) + gate * rows_.padded();
  const int32_t* offsets = Address<int32_t>(operands, kOffsets) + gate * rows_.padded();
  int16_t* values = List(operands, gate);
  for (int32_t i = 0; i < units; ++i)
    values[i] = cell_.Join(gate, projected[first + i], sums[i] + offsets[i]);
  if (const auto* weights = Address<int16_t>(operands, kPeepholes)) {
    for (int32_t i = 0; i < units; ++i)
      values[i] = cell_.Peep(gate, values[i], weights[first + i], memory[i]);
  }
  if (const auto* weights = Address<int16_t>(operands, kNormWeights)) {
    cell_.Normalize(gate, weights + first, Address<int32_t>(operands, kNormBiases) + first, units,
                    values);
  }
  gate == kCandidateGate ? curves_->tanh(values, units, 0, 3) : curves_->logistic(values, units);
}

void ExtendedLstm::Step(void* const* operands, const int16_t* projected, int8_t* state,
                        int16_t* memory) const {
  const int32_t units = shape_.units;
  Multiply(operands, weights_, kRecurrentWeights, state, shape_.outputs);
  for (int32_t gate = 0; gate < rows_.gates; ++gate) {
    if (gate != kOutputGate) OpenGate(operands, gate, projected, memory);
  }
  const int16_t* gates = List(operands, 0);
  int16_t* curved = List(operands, kCurvedMemory);
  for (int32_t i = 0; i < units; ++i) {
    const int32_t forget = gates[kForgetGate * list_ + i];
    const int32_t admit =
        rows_.gates > kInputGate ? gates[kInputGate * list_ + i] : cell_.Complement(forget);
    curved[i] = memory[i] =
        cell_.Update(forget, memory[i], admit, gates[kCandidateGate * list_ + i], nullptr);
  }
  OpenGate(operands, kOutputGate, projected, memory);
  curves_->tanh(curved, units, memory_curve_.memory_shift, memory_curve_.memory_integer_bits);

  const bool projects = operands[kProjection] != nullptr;
  int8_t* hidden = projects ? reinterpret_cast<int8_t*>(List(operands, kHidden)) : state;
  for (int32_t i = 0; i < units; ++i)
    hidden[i] = cell_.Emit(gates[kOutputGate * list_ + i], curved[i], nullptr);
  if (!projects) return;
  Multiply(operands, projection_, kProjection, hidden, units);
  const int32_t* sums = Address<int32_t>(operands, kSumScratch);
  const int32_t* offsets = Address<int32_t>(operands, kProjectionBiases);
  for (int32_t i = 0; i < shape_.outputs; ++i) {
    state[i] = cell_.Project(nullptr, nullptr, 0, sums[i] + offsets[i]);  // The sum is its bias.
  }
}

void ExtendedLstm::operator()(void* const* operands, ThreadPool* /*pool*/) const {
  for (int32_t sequence = 0; sequence < shape_.batch; ++sequence) {
    int8_t* state = Address<int8_t>(operands, kLstmState) + sequence * shape_.outputs;
    int16_t* memory = Address<int16_t>(operands, kLstmMemory) + sequence * shape_.units;
    for (int32_t turn = 0; turn < shape_.steps(); ++turn) {
      const ptrdiff_t row = shape_.Row(sequence, turn);
      Step(operands, Address<int16_t>(operands, kProjected) + row * rows_.gates * shape_.units,
           state, memory);
      std::copy_n(state, shape_.outputs,
                  Address<int8_t>(operands, kLstmOutput) + row * shape_.outputs);
    }
  }
}

}  // namespace twite::cpu
