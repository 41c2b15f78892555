// The kernel kit: a custom operator, or a replacement for a built-in one, in one source file that
// serves on the host and in firmware. Freestanding C++14, and nothing here needs linking.
//
// A kernel's life is init, prepare, any number of invokes and resets, then free. The compiler runs
// init, prepare and free once to learn the shapes and the memory needed. Each instance, on the host
// or on a device, then has a life of its own within those bounds, so init and prepare must ask for
// the same things each time. See docs/custom-operators.md.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "twite/data_type.h"

namespace twite {
namespace kit {

constexpr int32_t kAbiVersion = 1;
constexpr int32_t kMaxRank = 8;
// Of persistent, temporary, scratch and state memory.
constexpr size_t kAlignment = 16;

enum class Status : int32_t {
  kOk,
  kError,
  kDeclined,  // From prepare: leave this node to Twite's own kernel.
};

// Row-major, with the file's type and quantisation; sub-byte constants are widened to int8.
struct Tensor {
  DataType type;
  int32_t rank;
  int32_t dims[kMaxRank];
  int32_t scale_count;  // 0 if not quantised, 1, or the extent of `quantized_axis`.
  int32_t quantized_axis;
  const float* scales;
  const int32_t* zero_points;
  // Outside invoke, null unless the tensor is a constant. Of the inputs, only variable tensors may
  // be written.
  void* data;

  int32_t count() const {
    int32_t product = 1;
    for (int32_t axis = 0; axis < rank; ++axis) product *= dims[axis];
    return product;
  }
  float scale() const { return scale_count > 0 ? scales[0] : 0.0F; }
  int32_t zero_point() const { return scale_count > 0 ? zero_points[0] : 0; }

  template <typename T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

// One node, as its kernel sees it. A call that is out of range, beyond the bounds or in the wrong
// phase gives null, -1 or kError, and also fails the phase.
class Context {
 public:
  virtual int32_t input_count() const = 0;
  virtual int32_t output_count() const = 0;
  // Null, with no failure, for an input that is absent or past the last.
  virtual const Tensor* input(int32_t position) = 0;
  virtual const Tensor* output(int32_t position) = 0;

  // What the application gave with the kernel: a driver's handle, say.
  virtual void* external_context() const = 0;
  // The node's custom options as the file stores them.
  virtual const uint8_t* custom_options(size_t* size) const = 0;

  // Gives kError, and reports `reason`, which must outlive the call, as a string literal does.
  virtual Status Fail(const char* reason) = 0;

  // --- In init and prepare ---

  // A number or bool from custom options that are a FlexBuffer map, as converters write them.
  virtual double Option(const char* name, double fallback) = 0;
  // A number, bool or enum from a built-in operator's options, by its place in the schema's table.
  virtual double BuiltinOption(int32_t field) = 0;

  // Zeroed, and valid until free.
  virtual void* AllocatePersistent(size_t bytes) = 0;
  // Must be released before the phase ends.
  virtual void* AllocateTemporary(size_t bytes) = 0;
  virtual void ReleaseTemporary(void* memory) = 0;

  // --- In prepare ---

  // An output starts with the shape that Twite's own kernel would give it, or else the file's.
  virtual Status SetOutputShape(int32_t position, int32_t rank, const int32_t* dims) = 0;
  // Gives an index for scratch(). Other nodes use the same memory between invokes.
  virtual int32_t RequestScratch(size_t bytes) = 0;
  // Plain bytes that last from one invoke to the next. Twite zeroes, lists, saves and restores them
  // with the model's other state. At most once.
  virtual Status RequestState(size_t bytes) = 0;
  // Makes a subgraph of the model callable, with the input shapes that the file gives it.
  virtual Status RequestSubgraph(int32_t subgraph) = 0;

  // --- In prepare and invoke, for a requested subgraph; null past the last ---

  virtual const Tensor* subgraph_input(int32_t subgraph, int32_t position) = 0;
  virtual const Tensor* subgraph_output(int32_t subgraph, int32_t position) = 0;

  // --- In invoke ---

  virtual void* scratch(int32_t index) = 0;
  virtual void* state() = 0;
  virtual Status InvokeSubgraph(int32_t subgraph) = 0;

  // The kernel's own, null at first: usually a struct in persistent memory.
  void* user_data = nullptr;

 protected:
  ~Context() = default;
};

// Only `name` and `invoke` are required.
struct Kernel {
  const char* name = nullptr;  // A custom operator's, or a built-in one's such as "CONV_2D".
  Status (*init)(Context&) = nullptr;
  Status (*prepare)(Context&) = nullptr;
  Status (*invoke)(Context&) = nullptr;
  // For a kernel whose results depend on what earlier invokes left in persistent memory. Such state
  // cannot be saved; prefer RequestState.
  void (*reset)(Context&) = nullptr;
  // Called if init succeeded.
  void (*free)(Context&) = nullptr;
};

struct KernelList {
  int32_t abi_version;
  int32_t count;
  const Kernel* kernels;
};

}  // namespace kit
}  // namespace twite

// Where Twite finds the kernels of a shared library, or of a firmware.
extern "C" __attribute__((visibility("default"))) const twite::kit::KernelList* twite_kernels();

// Defines that function, from one or more constant Kernels.
#define TWITE_KERNELS(...)                                                                  \
  extern "C" const twite::kit::KernelList* twite_kernels() {                                \
    static constexpr twite::kit::Kernel kAll[] = {__VA_ARGS__};                             \
    static constexpr twite::kit::KernelList kList = {twite::kit::kAbiVersion,               \
                                                     sizeof(kAll) / sizeof(kAll[0]), kAll}; \
    return &kList;                                                                          \
  }
