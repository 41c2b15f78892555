#include "backends/opencl/device.h"

#include <algorithm>
#include <bit>

#include "base/bytes.h"
#include "base/error.h"

namespace twite::opencl {
namespace {

template <typename T>
T Number(cl_device_id device, cl_device_info key) {
  T value = {};
  Check(Cl().GetDeviceInfo(device, key, sizeof(value), &value, nullptr), "describing a device");
  return value;
}

template <typename Query, typename Object>
std::string Text(Query query, Object object, cl_uint key) {
  size_t size = 0;
  Check(query(object, key, 0, nullptr, &size), "describing a device");
  std::string text(size, '\0');
  Check(query(object, key, size, text.data(), nullptr), "describing a device");
  text.erase(text.find_last_not_of(std::string_view(" \0", 2)) + 1);
  return text;
}

std::string FindProblem(cl_device_id id, const std::string& version) {
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    return Format("it has {}, and 1.2 is needed", version);
  }
  if (!Number<cl_bool>(id, CL_DEVICE_AVAILABLE)) return "it is not available";
  if (!Number<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE)) return "its driver has no compiler";
  if (!Number<cl_bool>(id, CL_DEVICE_ENDIAN_LITTLE)) return "it is big-endian";
  return {};
}

Traits TraitsOf(cl_device_id id) {
  const Traits most;
  const size_t group = Number<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  const cl_uint units = Number<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  return {.group_size =
              static_cast<int32_t>(std::bit_floor(std::clamp<size_t>(group, 1, most.group_size))),
          .busy_items = static_cast<int32_t>(std::clamp<cl_uint>(units, 4, 1024) * 256),
          .argument_bytes = Number<size_t>(id, CL_DEVICE_MAX_PARAMETER_SIZE),
          .buffer_bytes = static_cast<size_t>(std::min<cl_ulong>(
              Number<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE), most.buffer_bytes)),
          .exact_division = (Number<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) &
                             CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
}

std::string BuildOptions(const Traits& traits, const std::string& extensions) {
  const auto has = [&](const char* name) { return extensions.find(name) != std::string::npos; };
  return Format("-w{}{}{}", traits.exact_division ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
                has("cl_khr_integer_dot_product") ? " -DHAS_KHRONOS_DOT" : "",
                has("cl_arm_integer_dot_product_int8") ? " -DHAS_ARM_DOT" : "");
}

DeviceFacts Describe(cl_platform_id platform, cl_device_id id) {
  const auto text = [id](cl_device_info key) { return Text(Cl().GetDeviceInfo, id, key); };
  const auto type = Number<cl_device_type>(id, CL_DEVICE_TYPE);
  const std::string version = text(CL_DEVICE_VERSION);
  DeviceInfo info = {
      .kind = (type & CL_DEVICE_TYPE_GPU)   ? "GPU"
              : (type & CL_DEVICE_TYPE_CPU) ? "CPU"
                                            : "accelerator",
      .name = text(CL_DEVICE_NAME),
      .driver = Format("{} {}", Text(Cl().GetPlatformInfo, platform, CL_PLATFORM_NAME),
                       text(CL_DRIVER_VERSION)),
      .memory_bytes = Number<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
      .shares_memory = Number<cl_bool>(id, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
      .problem = FindProblem(id, version)};
  std::string identity = Format("{}\n{}\n{}\n{}\n", info.name, info.driver, version,
                                Text(Cl().GetPlatformInfo, platform, CL_PLATFORM_VERSION));
  const Traits traits = TraitsOf(id);
  return {platform,
          id,
          std::move(info),
          std::move(identity),
          BuildOptions(traits, text(CL_DEVICE_EXTENSIONS)),
          traits,
          std::max<size_t>(Number<cl_uint>(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, kAlignment),
          std::max<size_t>(Number<cl_uint>(id, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE), kAlignment),
          Number<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE)};
}

}  // namespace

std::vector<DeviceFacts> FindDevices() {
  constexpr cl_uint kMost = 64;
  cl_platform_id platforms[kMost];
  cl_uint platform_count = 0;
  if (Cl().GetPlatformIDs(kMost, platforms, &platform_count) != CL_SUCCESS || platform_count == 0) {
    Unsupported("the OpenCL loader finds no driver; install your GPU's, or pocl-opencl-icd");
  }
  std::vector<DeviceFacts> devices;
  for (cl_platform_id platform : std::span(platforms, std::min(platform_count, kMost))) {
    cl_device_id ids[kMost];
    cl_uint count = 0;
    // A driver whose hardware is absent must not hide the others.
    if (Cl().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, kMost, ids, &count) != CL_SUCCESS) continue;
    for (cl_device_id id : std::span(ids, std::min(count, kMost))) {
      devices.push_back(Describe(platform, id));
    }
  }
  if (devices.empty()) {
    Unsupported("no OpenCL driver finds a device; check that you may open it, as in /dev/dri");
  }
  return devices;
}

Device::Device(DeviceFacts facts) : facts_(std::move(facts)) {
  if (!facts_.info.problem.empty()) Unsupported("{}: {}", facts_.info.name, facts_.info.problem);
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(facts_.platform), 0};
  context_ = Create("opening the device", Cl().CreateContext, properties, 1U, &facts_.id, nullptr,
                    nullptr);
  uploads_ = MakeQueue();
}

Owned<cl_command_queue> Device::MakeQueue() const {
  return Create("making a queue", Cl().CreateCommandQueue, context(), facts_.id, 0U);
}

Owned<cl_mem> Device::Allocate(size_t bytes, cl_mem_flags flags) const {
  return Create(Format("allocating {} bytes", bytes), Cl().CreateBuffer, context(), flags, bytes,
                nullptr);
}

// A blocking write promises only that the host's bytes were read.
void Device::Write(cl_mem memory, std::span<const std::byte> bytes) const {
  Check(Cl().EnqueueWriteBuffer(uploads_.get(), memory, CL_TRUE, 0, bytes.size(), bytes.data(), 0,
                                nullptr, nullptr),
        "uploading");
  Check(Cl().Finish(uploads_.get()), "uploading");
}

// Drivers may put off CL_MEM_COPY_HOST_PTR until the first run, and keep a copy on the host.
Owned<cl_mem> Device::Upload(std::span<const std::byte> bytes) const {
  Owned<cl_mem> memory = Allocate(bytes.size(), CL_MEM_READ_ONLY);
  Write(memory.get(), bytes);
  return memory;
}

}  // namespace twite::opencl
