// A piece as built kernels, weights on the device, and a place in one arena for all else.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "backends/backend.h"
#include "backends/opencl/imports.h"
#include "backends/opencl/programs.h"

namespace twite::opencl {

// Each must outlive the executable.
struct Resources {
  const Device& device;
  Programs& programs;
  Imports& imports;
};

class Executable final : public backends::Executable {
 public:
  struct Edge {
    size_t bytes = 0;
    bool read = false;
    bool written = false;
  };
  // In a constant, in an edge, or else in the arena.
  struct Argument {
    cl_mem constant = nullptr;
    int edge = -1;
    cl_uint offset = 0;
  };
  struct Step {
    Program program;
    std::vector<Argument> buffers;
    std::vector<uint32_t> scalars;
    size_t items = 0;
    size_t group_size = 0;
  };

  Executable(Resources resources, backends::Piece piece);

  const Resources& resources() const { return resources_; }
  const std::vector<Edge>& edges() const { return edges_; }
  const std::vector<Step>& steps() const { return steps_; }

  std::unique_ptr<backends::Runner> MakeRunner() const override;
  size_t weight_bytes() const override { return weight_bytes_; }
  size_t arena_bytes() const override { return arena_bytes_; }

 private:
  cl_mem Upload(const CacheAccess& cache, std::span<const std::byte> bytes);

  Resources resources_;
  std::vector<Edge> edges_;
  std::vector<Step> steps_;
  std::set<std::shared_ptr<const void>> constants_;
  size_t weight_bytes_ = 0;
  size_t arena_bytes_ = 0;
};

}  // namespace twite::opencl
