#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/format.h"
#include "tflite/constants.h"

namespace twite::python {
namespace {

// NumPy 1 allows no more.
constexpr size_t kMaxArrayRank = 32;

PyArrayObject* AsArray(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object Own(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

// Allocates its own memory if `data` is null.
nb::object MakeArray(const Shape& shape, int type_number, void* data) {
  if (shape.size() > kMaxArrayRank) {
    Raise(PyExc_ValueError, Format("a tensor of rank {} is too deep for NumPy", shape.size()));
  }
  std::array<npy_intp, kMaxArrayRank> extents;
  std::copy(shape.begin(), shape.end(), extents.begin());
  return Own(PyArray_New(&PyArray_Type, static_cast<int>(shape.size()), extents.data(), type_number,
                         nullptr, data, 0, data != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr));
}

void RequireNumbers(DataType element) {
  if (!HoldsObjects(TypeNumber(element))) return;
  Raise(PyExc_ValueError, Format("a {} tensor is not an array of numbers", element));
}

std::span<std::byte> Bytes(nb::handle array) {
  PyArrayObject* const data = AsArray(array);
  size_t size = PyArray_ITEMSIZE(data);
  for (int axis = 0; axis < PyArray_NDIM(data); ++axis) size *= PyArray_DIM(data, axis);
  return {static_cast<std::byte*>(PyArray_DATA(data)), size};
}

bool HasType(PyArrayObject* array, DataType element) {
  const int found = PyArray_TYPE(array);
  if (element == DataType::kString) return PyTypeNum_ISSTRING(found) || found == NPY_OBJECT;
  const bool raw_float8 = element == DataType::kFloat8E4M3FN || element == DataType::kFloat8E5M2;
  if (raw_float8 && found == NPY_UINT8) return true;
  const int wanted = TypeNumber(element);
  return found == wanted || PyArray_EquivTypenums(found, wanted);
}

void RequireMatch(nb::handle value, const TensorInfo& tensor) {
  PyArrayObject* array = AsArray(value);
  const std::span<const npy_intp> shape(PyArray_DIMS(array), PyArray_NDIM(array));
  const bool same_type = HasType(array, tensor.element);
  if (same_type &&
      std::equal(shape.begin(), shape.end(), tensor.shape.begin(), tensor.shape.end())) {
    return;
  }
  const nb::handle dtype = reinterpret_cast<PyObject*>(PyArray_DESCR(array));
  Raise(
      PyExc_ValueError,
      Format("tensor {} ({}) is {}, but the value is {}{}; {}", tensor.index, Repr(tensor.name),
             tensor, nb::str(dtype).c_str(), Shape(shape.begin(), shape.end()),
             same_type ? "reshape it, or call resize_tensor_input()" : "convert it with astype()"));
}

}  // namespace

void ImportNumpy() {
  if (_import_array() < 0) throw nb::python_error();
}

int TypeNumber(DataType element) {
  using enum DataType;
  switch (element) {  // clang-format off
    case kFloat32: return NPY_FLOAT32;
    case kFloat16: return NPY_FLOAT16;
    case kFloat64: return NPY_FLOAT64;
    case kComplex64: return NPY_COMPLEX64;
    case kComplex128: return NPY_COMPLEX128;
    case kInt2: case kInt4: case kInt8: case kFloat8E4M3FN: case kFloat8E5M2: return NPY_INT8;
    case kInt16: return NPY_INT16;
    case kInt32: return NPY_INT32;
    case kInt64: return NPY_INT64;
    case kUInt4: case kUInt8: return NPY_UINT8;
    case kUInt16: return NPY_UINT16;
    case kUInt32: return NPY_UINT32;
    case kUInt64: return NPY_UINT64;
    case kBool: return NPY_BOOL;
    case kString: return NPY_STRING;
    case kResource: case kVariant: return NPY_OBJECT;
    case kBFloat16: break;
  }  // clang-format on
  const nb::object bfloat16 = nb::module_::import_("ml_dtypes").attr("bfloat16");
  return nb::cast<int>(nb::module_::import_("numpy").attr("dtype")(bfloat16).attr("num"));
}

bool HoldsObjects(int type_number) {
  return type_number == NPY_STRING || type_number == NPY_OBJECT;
}

nb::object NumpyType(DataType element) {
  return Own(PyArray_TypeObjectFromType(TypeNumber(element)));
}

std::optional<ArrayData> PlainArray(nb::handle value, int type_number) {
  if (!PyArray_Check(value.ptr())) return std::nullopt;
  PyArrayObject* array = AsArray(value);
  const int found = PyArray_TYPE(array);
  const bool same_type = found == type_number || PyArray_EquivTypenums(found, type_number);
  if (!same_type || !PyArray_ISCARRAY_RO(array)) return std::nullopt;
  return DataOf(value);
}

ArrayData DataOf(nb::handle array) {
  if (!PyArray_Check(array.ptr())) Raise(PyExc_TypeError, "expected a NumPy array");
  return {{PyArray_DIMS(AsArray(array)), static_cast<size_t>(PyArray_NDIM(AsArray(array)))},
          Bytes(array)};
}

Shape ToShape(std::span<const intptr_t> extents) {
  for (const intptr_t extent : extents) {
    if (extent <= INT32_MAX) continue;
    Raise(PyExc_ValueError, Format("an extent of {} does not fit 32 bits", extent));
  }
  return {extents.begin(), extents.end()};
}

nb::object NewArray(const Shape& shape, int type_number) {
  return MakeArray(shape, type_number, nullptr);
}

nb::object CopyToArray(const TensorType& type, std::span<const std::byte> bytes) {
  RequireNumbers(type.element);
  nb::object array = MakeArray(type.shape, TypeNumber(type.element), nullptr);
  if (BitsPerElement(type.element) < 8) {
    // Only a sparse constant's stored values come packed: the engine holds the rest a byte each.
    tflite::UnpackCodes(bytes, type.element, Bytes(array));
  } else {
    std::copy(bytes.begin(), bytes.end(), Bytes(array).data());
  }
  return Own(PyArray_Return(AsArray(array.release())));
}

nb::object ViewAsArray(const TensorView& tensor, nb::object owner) {
  const DataType element = tensor.info->element;
  RequireNumbers(element);
  if (tensor.bytes.empty()) return MakeArray(tensor.info->shape, TypeNumber(element), nullptr);
  nb::object array = MakeArray(tensor.info->shape, TypeNumber(element), tensor.bytes.data());
  if (PyArray_SetBaseObject(AsArray(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

nb::object ContiguousArray(nb::handle value) {
  if (PyArray_Check(value.ptr()) && PyArray_ISCARRAY_RO(AsArray(value))) return nb::borrow(value);
  return Own(PyArray_FROM_OF(value.ptr(), NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED));
}

std::span<const std::byte> TensorBytes(nb::handle array, const TensorInfo& tensor) {
  RequireMatch(array, tensor);
  RequireNumbers(tensor.element);
  return Bytes(array);
}

nb::object StringArray(const Shape& shape, const std::vector<std::string_view>& strings) {
  nb::object array = MakeArray(shape, NPY_OBJECT, nullptr);
  const nb::object flat = array.attr("flat");
  for (size_t i = 0; i < strings.size(); ++i) {
    flat[nb::int_(i)] = nb::bytes(strings[i].data(), strings[i].size());
  }
  return array;
}

std::vector<std::string> TensorStrings(nb::handle array, const TensorInfo& tensor) {
  RequireMatch(array, tensor);
  // NumPy drops an element's trailing zeros as padding. A lone string has none, and may be a file.
  if (tensor.rank() == 0 && PyArray_TYPE(AsArray(array)) == NPY_STRING) {
    const std::span<const std::byte> bytes = Bytes(array);
    const bool empty = bytes.size() == 1 && bytes[0] == std::byte{0};  // How NumPy holds b"".
    return {std::string(reinterpret_cast<const char*>(bytes.data()), empty ? 0 : bytes.size())};
  }
  std::vector<std::string> strings;
  for (const nb::handle item : array.attr("flat")) {
    const nb::object value = PyUnicode_Check(item.ptr()) ? item.attr("encode")() : nb::borrow(item);
    if (!PyBytes_Check(value.ptr())) {
      Raise(PyExc_ValueError,
            Format("tensor {} ({}) holds strings, but element {} is not bytes or str", tensor.index,
                   Repr(tensor.name), strings.size()));
    }
    strings.emplace_back(PyBytes_AsString(value.ptr()), PyBytes_Size(value.ptr()));
  }
  return strings;
}

nb::object ReadOnly(nb::handle array) {
  nb::object result = ContiguousArray(array);
  PyArray_CLEARFLAGS(AsArray(result), NPY_ARRAY_WRITEABLE);
  return result;
}

}  // namespace twite::python
