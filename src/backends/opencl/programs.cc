#include "backends/opencl/programs.h"

#include "backends/opencl/kernels/prelude.h"
#include "base/error.h"

namespace twite::opencl {
namespace {

constexpr size_t kMaxRemembered = 1024;  // Past this, those that no model uses are dropped.
constexpr size_t kWritesPerTrim = 256;
constexpr size_t kMaxLogBytes = 1500;

std::string BinaryOf(cl_program program) {
  size_t size = 0;
  if (Cl().GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr))
    return {};
  std::string binary(size, '\0');
  char* start = binary.data();
  if (Cl().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(start), &start, nullptr)) return {};
  return binary;
}

std::string LogOf(cl_program program, cl_device_id device) {
  size_t size = 0;
  Cl().GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  Cl().GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  log.resize(std::min(log.find_last_not_of(std::string_view("\n\0", 2)) + 1, kMaxLogBytes));
  return log;
}

}  // namespace

// Building under the lock makes threads that start together wait for one program, not make many.
Program Programs::Get(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = built_.find(source); known != built_.end()) return known->second;

  const std::string text = kPrelude + source;
  const std::string key = device_.facts().identity + device_.facts().build_options + text;
  Owned<cl_program> program = FromBinary(disk_.Read(key));
  if (!program) {
    program = FromSource(text);
    const std::string binary = disk_.usable() ? BinaryOf(program.get()) : "";
    if (!binary.empty()) disk_.Write(key, binary);
    if (written_++ % kWritesPerTrim == 0) disk_.Trim();
  }
  if (built_.size() >= kMaxRemembered) {
    std::erase_if(built_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  return built_[source] = std::move(program);
}

cl_int Programs::Build(cl_program program) const {
  return Cl().BuildProgram(program, 1, &device_.facts().id, device_.facts().build_options.c_str(),
                           nullptr, nullptr);
}

// Null if the driver refuses it.
Owned<cl_program> Programs::FromBinary(const std::string& binary) const {
  if (binary.empty()) return nullptr;
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(Cl().CreateProgramWithBinary(device_.context(), 1, &device_.facts().id,
                                                         &size, &bytes, nullptr, nullptr));
  if (program && Build(program.get()) != CL_SUCCESS) program.reset();
  return program;
}

Owned<cl_program> Programs::FromSource(const std::string& text) const {
  const char* start = text.c_str();
  Owned<cl_program> program = Create("reading a kernel", Cl().CreateProgramWithSource,
                                     device_.context(), 1U, &start, nullptr);
  const cl_int code = Build(program.get());
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    Unsupported("the driver's compiler failed on a kernel:\n{}",
                LogOf(program.get(), device_.facts().id));
  }
  Check(code, "building a kernel");
  return program;
}

}  // namespace twite::opencl
