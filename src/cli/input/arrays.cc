#include "cli/input/arrays.h"

#include <cmath>
#include <random>

#include "cli/failure.h"
#include "cli/session.h"

namespace twite::cli {
namespace {

Shape Squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool Accepts(const TensorInfo& input, const Shape& shape) {
  if (std::ssize(shape) != input.rank()) return false;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool batch = axis == 0 && input.rank() > 1 && input.dim(0) == 1;
    if (shape[axis] != input.dim(axis) && !batch && !IsFree(input, axis)) return false;
  }
  return true;
}

Shape FitShape(const TensorType& array, const TensorInfo& input) {
  if (Accepts(input, array.shape)) return array.shape;
  if (Squeezed(array.shape) == Squeezed(input.shape)) return input.shape;
  Shape batched = array.shape;
  batched.insert(batched.begin(), 1);
  if (Accepts(input, batched)) return batched;
  BadArgument("it holds {}, but the input is {}; {}", array, input,
              array.count() == input.count()
                  ? "reshape or transpose the array"
                  : "if the model can take that shape, ask for it with --input-shape");
}

}  // namespace

io::Array FitArray(io::Array array, const TensorInfo& input) {
  TensorType type = input;
  type.shape = FitShape(array.type, input);
  const DataType given = array.type.element;
  if (given == type.element) {
    array.type = type;
    return array;
  }
  if (!io::IsReal(given) || !io::IsReal(type.element)) {
    BadArgument("it holds {}, but the input is {}", array.type, input);
  }
  if (io::IsQuantized(type) && !io::IsFloat(given)) {
    BadArgument(
        "it holds {}, which could be codes or real values for the quantised {} input; save "
        "codes as {}, or real values as float32",
        given, input, type.element);
  }

  std::vector<double> values = io::RealValues(array);
  if (!io::IsFloat(type.element)) {
    const auto [low, high] = io::RealRange(type);
    for (size_t i = 0; i < values.size(); ++i) {
      const double value = values[i];
      // Beyond this a double may have rounded the array's integer.
      const bool exact = std::abs(value) < 0x1p53 && value == std::floor(value);
      if (io::IsQuantized(type) ? std::isnan(value) : !exact || value < low || value > high) {
        BadArgument("element {} is {}, which the {} input cannot hold", i, value, input);
      }
    }
  }
  return io::FromRealValues(type, std::move(values));
}

io::Array Zeros(const TensorType& input) {
  if (input.element == DataType::kString) {
    return {.type = input, .strings = std::vector<std::string>(input.count())};
  }
  if (io::IsQuantized(input)) return io::FromRealValues(input, std::vector<double>(input.count()));
  return {input, std::vector<std::byte>(input.bytes())};
}

io::Array Noise(const TensorType& input) {
  if (!io::IsFloat(input.element) && !io::IsQuantized(input)) return Zeros(input);
  const auto [low, high] = io::IsQuantized(input) ? io::RealRange(input) : std::pair(0.0, 1.0);
  std::minstd_rand generator;
  std::vector<double> values(input.count());
  for (double& value : values) {
    value = std::lerp(low, high, std::generate_canonical<double, 24>(generator));
  }
  return io::FromRealValues(input, std::move(values));
}

}  // namespace twite::cli
