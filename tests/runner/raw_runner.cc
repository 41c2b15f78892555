// Runs a model on raw tensors, so that the Python tests can check a build under an emulator.
//
// Usage: twite_raw_runner MODEL THREADS CALLS
// For each call it reads every input's bytes from standard input. It writes each output to
// standard output as 32-bit integers (the type, the rank and the extents) and then the bytes.
// Given a package, it fails if anything had to be compiled from the source.

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "twite/twite.h"

namespace twite {
namespace {

Status RunOnce(Instance& instance) {
  for (int i = 0; i < instance.input_count(); ++i) {
    const std::span<std::byte> bytes = instance.input(i).bytes;
    if (std::fread(bytes.data(), 1, bytes.size(), stdin) != bytes.size()) {
      return {StatusCode::kIoError, "standard input ended early"};
    }
  }
  if (Status status = instance.Run(); !status.ok()) return status;
  for (int i = 0; i < instance.output_count(); ++i) {
    const auto [info, bytes] = instance.output(i);
    std::vector<int32_t> header = {static_cast<int32_t>(info->element), info->rank()};
    for (const int32_t extent : info->shape) header.push_back(extent);
    std::fwrite(header.data(), sizeof(int32_t), header.size(), stdout);
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  }
  return {};
}

Status RunCalls(const char* path, int threads, int calls) {
  const Result<Model> model = Model::Load(path);
  if (!model.ok()) return model.status();
  Result<Instance> instance = Instance::Create(*model, {.num_threads = threads});
  if (!instance.ok()) return instance.status();
  for (int call = 0; call < calls; ++call) {
    if (Status status = RunOnce(*instance); !status.ok()) return status;
  }
  const std::optional<PackageInfo> package = DescribePackage(*model);
  if (package && (package->target.empty() || instance->Describe()->compiled > 0)) {
    return {StatusCode::kRunFailed, "the package's executable does not fit"};
  }
  return {};
}

}  // namespace
}  // namespace twite

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: twite_raw_runner MODEL THREADS CALLS\n", stderr);
    return 2;
  }
  const twite::Status status = twite::RunCalls(argv[1], std::atoi(argv[2]), std::atoi(argv[3]));
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
