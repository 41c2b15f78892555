// Hosting code that was written for LiteRT: vendors' delegates, and kernels given as a
// TfLiteRegistration or a TfLiteOperator. See docs/delegates.md.
//
//   auto coral = twite::Delegate::Load("libedgetpu.so.1", {{"device", "usb"}});
//   auto instance = twite::Instance::Create(model, {.host = {.delegates = {*coral}}});
//
// Such code keeps objects for each node, so it belongs to an instance and its siblings, as it
// belongs to one interpreter in LiteRT. Twite compiles the nodes that it leaves as it does any.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "twite/model.h"
#include "twite/status.h"

struct TfLiteAsyncKernel;
struct TfLiteContext;
struct TfLiteDelegate;
struct TfLiteExternalContext;
struct TfLiteNode;
struct TfLiteOperator;
struct TfLiteRegistration;

namespace twite {

namespace runtime {
class Session;
}

// A classic or an opaque delegate. Copies share it, and instances that use it keep it alive.
class Delegate {
 public:
  using Options = std::vector<std::pair<std::string, std::string>>;

  // Opens an external or a stable plugin, and has it create a delegate. A name with no slash is
  // looked for in the system's folders, then in the current one. Gives kIoError if the library
  // will not open, kUnsupported if it is no plugin that Twite can host, and kInvalidArgument if it
  // creates nothing. A stable plugin takes one option, "settings": the path of a TFLiteSettings
  // FlatBuffer.
  static Result<Delegate> Load(const std::string& library, const Options& options = {});

  // `delegate` must outlive the instances that use it, unless `owner` sees to that.
  explicit Delegate(TfLiteDelegate* delegate, std::string name = {},
                    std::shared_ptr<const void> owner = nullptr)
      : delegate_(delegate), name_(std::move(name)), owner_(std::move(owner)) {}

  TfLiteDelegate* get() const { return delegate_; }
  // For messages. It may be empty.
  const std::string& name() const { return name_; }

 private:
  TfLiteDelegate* delegate_;
  std::string name_;
  std::shared_ptr<const void> owner_;
};

// A kernel for a custom operator, or in place of a built-in one. Both makers take the operator from
// what they are given, for any version; change the fields to register it for another.
struct HostedKernel {
  static constexpr int32_t kCustom = 32;  // kTfLiteBuiltinCustom.

  // Copies `size` bytes: those of a TfLiteRegistration, or of its older forms _V1 to _V3.
  static HostedKernel FromRegistration(const void* registration, size_t size);
  // `op` must outlive the instances that use it.
  static HostedKernel FromOperator(const TfLiteOperator* op);

  int32_t builtin_code = kCustom;
  std::string custom_name;
  int32_t min_version = 0;
  int32_t max_version = INT32_MAX;
  std::shared_ptr<const TfLiteRegistration> registration;
};

struct HostOptions {
  // Of two for one operator the later wins, and any wins over a kernel written with the kit.
  std::vector<HostedKernel> kernels;
  // Applied in order when the instance is created, which fails if one does. See Host::Apply.
  std::vector<Delegate> delegates;
  // Gets what hosted code reports without failing; the default is standard error. What it reports
  // when it fails is in the Status.
  std::function<void(std::string_view)> warn;
};

// Nodes of the file that a delegate runs as one.
struct DelegatedNodes {
  std::string delegate;  // Delegate::name().
  std::string kernel;    // What the delegate calls its kernel.
  int subgraph = 0;
  std::vector<int> nodes;
  std::vector<int> inputs;  // Tensor indices, in ascending order, with constants.
  std::vector<int> outputs;
};

// A delegate's own asynchronous kernel, with the arguments that its callbacks take.
struct DelegateAsyncKernel {
  TfLiteAsyncKernel* kernel = nullptr;  // The delegate's. Null if there is none.
  TfLiteContext* context = nullptr;
  TfLiteNode* node = nullptr;
};

// An instance's side of its delegates, from Instance::host(). It lasts as long as the instance.
// Tensors are numbered as in the instance's subgraph.
class Host {
 public:
  explicit Host(runtime::Session& session) : session_(&session) {}

  // Offers a delegate the nodes that earlier ones have left, in every subgraph. One that needs
  // static shapes is applied again by the first Prepare after a resize.
  //
  // Gives kUnsupported, and changes nothing, if it needs static shapes and the model's depend on
  // the data (kTfLiteApplicationError). Gives kRunFailed if the delegate fails; then all delegates
  // are removed, and the instance runs on the CPU (kTfLiteDelegateError).
  Status Apply(const Delegate& delegate);
  void RemoveDelegates();

  // Runs the instance. If that fails while it has delegates, and was not cancelled, it removes
  // them, sets `cause` to the failure and runs again on the CPU.
  Status RunOrFallBack(std::string& cause);

  // What the delegates have taken, in order of execution.
  std::vector<DelegatedNodes> Partitions() const;

  // Prepares, and gives the kernel if the whole subgraph is one node of a delegate that has one. It
  // lasts until an input is resized or the delegates change.
  Result<DelegateAsyncKernel> AsyncKernel();

  // Ties a tensor to memory of the delegate's own, and frees any handle that it had.
  Status SetBufferHandle(int tensor, int handle, TfLiteDelegate* delegate);
  // The handle, or -1, and the delegate that owns it, or null.
  Result<std::pair<int, TfLiteDelegate*>> GetBufferHandle(int tensor);
  // Lets a run leave outputs behind their handles, until EnsureReadable copies them.
  void AllowBufferHandleOutput(bool allow);
  // Copies an input or an output from its handle, if that holds newer data.
  Status EnsureReadable(int tensor);

  // `type` is a TfLiteExternalContextType. `context` must outlive the instance.
  Status SetExternalContext(int type, TfLiteExternalContext* context);

  // What hosted code sees of the subgraph. Its tensors have data only while their node runs.
  Result<TfLiteContext*> context();

 private:
  runtime::Session* session_;
};

}  // namespace twite
