// What the C API's handles for an interpreter and for a signature runner hold.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "abi/arrays.h"
#include "c_api/graph.h"
#include "c_api/options.h"

namespace twite::c_api {
class AsyncSignature;
}

// Functions that return a TfLiteStatus report their failures; the others throw Error.
struct TfLiteInterpreter {
 public:
  using Graph = twite::c_api::Graph;

  // With `only_selected`, each built-in operator needs a kernel in the options.
  TfLiteInterpreter(const twite::Model& model, const TfLiteInterpreterOptions& options,
                    bool only_selected);

  const twite::Model& model() const { return model_; }
  const twite::c_api::Reporter& reporter() const { return options_.reporter; }
  // What its instances were made with, but for the signature.
  const twite::InstanceOptions& instance_options() const { return instance_options_; }
  Graph& main() const { return *main_; }

  // A null key is the main subgraph, which gets a signature of its tensors' names if it has none.
  const twite::Signature& FindSignature(const char* key) const;
  // Made on first use, and shared by the signatures of one subgraph.
  Graph& GraphOf(const twite::Signature& signature);

  // Filled by AsyncSignature::Of.
  auto& async_signatures() { return async_signatures_; }

  TfLiteStatus Allocate(Graph& graph) const;
  TfLiteStatus Invoke(Graph& graph) const;
  TfLiteStatus Cancel() const;
  TfLiteStatus Apply(TfLiteDelegate* delegate);
  void SetThreads(int num_threads);

  // A node of the main subgraph as the file has it, and its operator's name and version. What the
  // node points to lasts as long as the interpreter.
  std::pair<TfLiteNode, TfLiteRegistration> Node(int index);

 private:
  void FollowDelegate(const TfLiteDelegate& delegate);
  TfLiteStatus Record(const char* event, TfLiteStatus status) const;

  twite::Model model_;
  TfLiteInterpreterOptions options_;
  twite::InstanceOptions instance_options_;
  mutable std::mutex mutex_;  // Lets Cancel walk `graphs_`.
  std::map<int, Graph> graphs_;
  Graph* main_ = nullptr;
  twite::Signature placeholder_;
  std::vector<twite::abi::Malloced<void>> node_memory_;
  // Last, so that their tasks end before the graphs do.
  std::map<const twite::Signature*, std::shared_ptr<twite::c_api::AsyncSignature>>
      async_signatures_;
};

struct TfLiteSignatureRunner {
  TfLiteInterpreter& interpreter;
  const twite::Signature& signature;
  twite::c_api::Graph& graph;
};
