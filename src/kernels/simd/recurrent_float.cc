// The float and hybrid LSTM and RNN.
#include "kernels/simd/dot/matrix_vector.h"
#include "kernels/simd/math/float_functions.h"

namespace twite::simd {
namespace {

using portable::kCandidateGate;
using portable::kForgetGate;
using portable::kInputGate;
using portable::kOutputGate;

// Hybrid weights stay bytes, so that a large layer reads a quarter of the memory.
struct HybridStep : FloatStep {
  static HWY_INLINE Operand LoadWeights(const uint8_t* codes) {
    const auto bytes =
        hn::LoadU(hn::Rebind<int8_t, Int32s>(), reinterpret_cast<const int8_t*>(codes));
    return hn::ConvertTo(Floats(), hn::PromoteTo(Int32s(), bytes));
  }
};

HWY_INLINE FloatVector At(const float* values) { return hn::LoadU(Floats(), values); }
HWY_INLINE void Put(FloatVector lanes, float* values) { hn::Store(lanes, Floats(), values); }
HWY_INLINE FloatVector Within(FloatVector x, portable::FloatRange range) {
  return Between(x, range.min, range.max);
}

class Runner {
 public:
  explicit Runner(const RealRecurrence& layer)
      : layer_(layer), units_(layer.shape.units), padded_(WholeVectors(units_)) {}

  void Run() const {
    const portable::RecurrentShape& shape = layer_.shape;
    const size_t state_bytes = shape.outputs * sizeof(float);
    const bool remembers = layer_.gates > 1;
    for (int32_t sequence = 0; sequence < shape.batch; ++sequence) {
      std::memcpy(layer_.work_state, layer_.state + sequence * shape.outputs, state_bytes);
      float* memory = remembers ? layer_.memory + sequence * units_ : nullptr;
      if (remembers) std::memcpy(layer_.work_memory, memory, units_ * sizeof(float));
      for (int32_t turn = 0; turn < shape.steps(); ++turn) {
        const ptrdiff_t row = shape.Row(sequence, turn);
        const float* projected = layer_.projected + row * layer_.gates * units_;
        Multiply(layer_.weights, layer_.work_state);
        remembers ? StepLstm(projected) : StepRnn(projected);
        float* output = layer_.output + row * shape.outputs;
        for (int32_t i = 0; i < shape.outputs; i += kLanes) {
          StoreNarrow(At(layer_.work_state + i), output + i, Fewer(shape.outputs - i, kLanes));
        }
      }
      std::memcpy(layer_.state + sequence * shape.outputs, layer_.work_state, state_bytes);
      if (remembers) std::memcpy(memory, layer_.work_memory, units_ * sizeof(float));
    }
  }

 private:
  void Multiply(const PackedMatrix& matrix, const float* input) const {
    if (layer_.hybrid) return MultiplyVector<HybridStep, kLanes>(matrix, input, layer_.sums);
    MultiplyVector<FloatStep>(matrix, input, layer_.sums);
  }

  FloatVector GateInput(int32_t gate, const float* projected, int32_t unit) const {
    return hn::MulAdd(At(layer_.sums + gate * padded_ + unit), Splat(layer_.scales[gate]),
                      At(projected + gate * units_ + unit));
  }

  void StepRnn(const float* projected) const {
    const bool tanh = layer_.activation.kind == portable::RecurrentActivation::kTanh;
    for (int32_t unit = 0; unit < padded_; unit += kLanes) {
      const FloatVector x = GateInput(0, projected, unit);
      Put(tanh ? Tanh(x) : Within(x, layer_.activation.range), layer_.work_state + unit);
    }
  }

  // A step is one chain of latencies, so values stay in registers unless they must be normalised.
  void StepLstm(const float* projected) const {
    if (layer_.norm_weights == nullptr) {
      const auto input = [&](int32_t gate, int32_t unit) {
        return PeepingInput(gate, projected, unit);
      };
      for (int32_t unit = 0; unit < padded_; unit += kLanes)
        Emit(unit, Remember(unit, input), input);
    } else {
      const auto input = [&](int32_t gate, int32_t unit) {
        return At(layer_.sums + gate * padded_ + unit);
      };
      for (int32_t gate = 0; gate < layer_.gates; ++gate) {
        if (gate != kOutputGate) Normalize(gate, projected);
      }
      for (int32_t unit = 0; unit < padded_; unit += kLanes) Remember(unit, input);
      Normalize(kOutputGate, projected);  // Its peephole sees the new memory.
      for (int32_t unit = 0; unit < padded_; unit += kLanes)
        Emit(unit, At(layer_.work_memory + unit), input);
    }
    if (projects()) Project();
  }

  bool projects() const { return layer_.projection.weights != nullptr; }

  FloatVector PeepingInput(int32_t gate, const float* projected, int32_t unit) const {
    const FloatVector x = GateInput(gate, projected, unit);
    if (layer_.peepholes == nullptr) return x;
    return hn::MulAdd(At(layer_.peepholes + gate * padded_ + unit), At(layer_.work_memory + unit),
                      x);
  }

  // Updates a vector of the memory, and returns it. input(gate, unit) gives a gate's input.
  template <typename Input>
  FloatVector Remember(int32_t unit, const Input& input) const {
    const FloatVector forget = Logistic(input(kForgetGate, unit));
    const FloatVector admit = layer_.gates > kInputGate ? Logistic(input(kInputGate, unit))
                                                        : hn::Sub(Splat(1.0F), forget);
    const FloatVector kept = hn::Mul(forget, At(layer_.work_memory + unit));
    const FloatVector memory =
        Within(hn::MulAdd(admit, Tanh(input(kCandidateGate, unit)), kept), layer_.memory_range);
    Put(memory, layer_.work_memory + unit);
    return memory;
  }

  template <typename Input>
  void Emit(int32_t unit, FloatVector memory, const Input& input) const {
    Put(hn::Mul(Logistic(input(kOutputGate, unit)), Tanh(memory)),
        (projects() ? layer_.work_hidden : layer_.work_state) + unit);
  }

  // Replaces a gate's sums with its normalised inputs.
  void Normalize(int32_t gate, const float* projected) const {
    const int32_t first = gate * padded_;
    float* sums = layer_.sums + first;
    for (int32_t unit = 0; unit < padded_; unit += kLanes)
      Put(PeepingInput(gate, projected, unit), sums + unit);
    const FloatVector mean = Mean(sums, [](FloatVector x) { return x; });
    const FloatVector variance =
        Mean(sums, [&](FloatVector x) { return hn::Mul(hn::Sub(x, mean), hn::Sub(x, mean)); });
    const FloatVector scale = hn::Div(Splat(1.0F), hn::Sqrt(hn::Add(variance, Splat(1e-8F))));
    for (int32_t unit = 0; unit < padded_; unit += kLanes) {
      const FloatVector x = hn::Mul(hn::Sub(At(sums + unit), mean), scale);
      Put(hn::MulAdd(x, At(layer_.norm_weights + first + unit),
                     At(layer_.norm_biases + first + unit)),
          sums + unit);
    }
  }

  // Of `function` over the units, in every lane.
  template <typename Function>
  FloatVector Mean(const float* values, const Function& function) const {
    FloatVector total = Splat(0.0F);
    for (int32_t unit = 0; unit < padded_; unit += kLanes) {
      const auto real = hn::FirstN(Floats(), Fewer(units_ - unit, kLanes));
      total = hn::Add(total, hn::IfThenElseZero(real, function(At(values + unit))));
    }
    return hn::Div(hn::SumOfLanes(Floats(), total), Splat(static_cast<float>(units_)));
  }

  void Project() const {
    Multiply(layer_.projection, layer_.work_hidden);
    for (int32_t i = 0; i < layer_.shape.outputs; i += kLanes) {
      const FloatVector bias =
          layer_.projection_biases != nullptr ? At(layer_.projection_biases + i) : Splat(0.0F);
      const FloatVector sum = hn::MulAdd(At(layer_.sums + i), Splat(layer_.projection_scale), bias);
      Put(Within(sum, layer_.projection_range), layer_.work_state + i);
    }
  }

  const RealRecurrence& layer_;
  int32_t units_;
  int32_t padded_;
};

TWITE_FLATTEN void Run(const RealRecurrence& layer) { Runner(layer).Run(); }

}  // namespace

template <>
const RealRecurrentKernels& CompiledFor<RealRecurrentKernels, kTargetIsa>() {
  static constexpr RealRecurrentKernels kKernels = {kLanes, Run};
  return kKernels;
}

}  // namespace twite::simd
