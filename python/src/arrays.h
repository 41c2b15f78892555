// Moves tensors to and from NumPy arrays.
//
// It calls NumPy's C API, which makes an array several times faster than the buffer protocol or
// DLPack can. Types narrower than a byte take one byte each in an array, as they do in LiteRT.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "convert.h"
#include "twite/tensor.h"

namespace twite::python {

// Must be called once, before anything else here.
void ImportNumpy();

// NumPy's number for the type.
int TypeNumber(DataType element);

// Whether it is the type of strings, resources or variants, which tensors hold as handles.
bool HoldsObjects(int type_number);

// The scalar class, such as numpy.float32.
nb::object NumpyType(DataType element);

// Borrowed from an array.
struct ArrayData {
  std::span<const intptr_t> shape;
  std::span<std::byte> bytes;
};

// Nothing unless `value` is an array of this type that kernels can read in place.
std::optional<ArrayData> PlainArray(nb::handle value, int type_number);
// The bytes mean something only if the array is contiguous.
ArrayData DataOf(nb::handle array);

Shape ToShape(std::span<const intptr_t> extents);

// Its elements are not initialised.
nb::object NewArray(const Shape& shape, int type_number);

// A new array, or a NumPy scalar if the tensor has rank 0.
nb::object CopyToArray(const TensorType& type, std::span<const std::byte> bytes);

inline nb::object CopyToArray(const TensorView& tensor) {
  return CopyToArray(*tensor.info, tensor.bytes);
}

template <typename T>
nb::object CopyToVector(DataType element, const std::vector<T>& values) {
  return CopyToArray({element, {static_cast<int32_t>(values.size())}},
                     std::as_bytes(std::span(values)));
}

// An array over the tensor's own memory, which keeps `owner` alive.
nb::object ViewAsArray(const TensorView& tensor, nb::object owner);

// `value` as a contiguous array in native byte order; the same object if it is one already.
nb::object ContiguousArray(nb::handle value);

// A contiguous array's own memory. Raises ValueError unless it has the tensor's type and shape.
std::span<const std::byte> TensorBytes(nb::handle array, const TensorInfo& tensor);

// An array of bytes objects.
nb::object StringArray(const Shape& shape, const std::vector<std::string_view>& strings);

// The elements of an array of bytes or str, the latter as UTF-8. Raises as TensorBytes does.
std::vector<std::string> TensorStrings(nb::handle array, const TensorInfo& tensor);

// Makes writing to a new array an error.
nb::object ReadOnly(nb::handle array);

}  // namespace twite::python
