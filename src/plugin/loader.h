// Turns a piece into a model to run. A package's node becomes the model that it holds.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "runtime/compiled_model.h"
#include "runtime/state.h"

namespace twite::plugin {

struct Loaded {
  std::shared_ptr<CompiledModel> model;
  std::shared_ptr<runtime::StateStore> state;
  std::string signature;
};

// The host shows a package's signatures one at a time, and they must share its weights and state.
class Loader {
 public:
  Loaded Load(tflite::Model piece);

 private:
  struct Opened {
    std::weak_ptr<CompiledModel> model;
    std::weak_ptr<runtime::StateStore> state;
    std::set<std::string> signatures;  // One that comes again is another interpreter's.
  };
  std::map<const std::byte*, Opened> packages_;  // By payload.
};

}  // namespace twite::plugin
