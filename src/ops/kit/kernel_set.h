// The kernels that a user gave with a model, and the shared libraries that hold some of them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "twite/model.h"

namespace twite::ops {

class KernelSet {
 public:
  // Loads the libraries, and checks that each kernel has what is required.
  explicit KernelSet(const ModelOptions& options);

  std::span<const KernelRegistration> registrations() const { return registrations_; }

 private:
  void Load(const std::string& path);
  void Add(KernelRegistration registration);

  std::vector<std::shared_ptr<void>> libraries_;
  std::vector<KernelRegistration> registrations_;
};

}  // namespace twite::ops
