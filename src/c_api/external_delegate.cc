// The C API's way to load a plugin. It hands out the plugin's own delegate.
#include "tensorflow/lite/delegates/external/external_delegate.h"

#include <map>
#include <mutex>

#include "base/error.h"
#include "c_api/reporter.h"
#include "twite/delegate.h"

namespace {

struct Loaded {
  std::mutex mutex;
  std::multimap<TfLiteDelegate*, twite::Delegate> delegates;
};

// Never destroyed: at exit, a plugin's own statics may be gone.
Loaded& AllLoaded() {
  static auto* const loaded = new Loaded;
  return *loaded;
}

TfLiteDelegate* Create(const TfLiteExternalDelegateOptions* options) {
  if (options == nullptr || options->lib_path == nullptr || options->count < 0 ||
      options->count > kExternalDelegateMaxOptions) {
    twite::Fail(twite::StatusCode::kInvalidArgument,
                "a delegate's options must come from TfLiteExternalDelegateOptionsDefault(path)");
  }
  twite::Delegate::Options pairs;
  for (int i = 0; i < options->count; ++i) pairs.emplace_back(options->keys[i], options->values[i]);
  const auto delegate = twite::ValueOrThrow(twite::Delegate::Load(options->lib_path, pairs));
  const std::scoped_lock lock(AllLoaded().mutex);
  return AllLoaded().delegates.emplace(delegate.get(), delegate)->first;
}

}  // namespace

TfLiteExternalDelegateOptions TfLiteExternalDelegateOptionsDefault(const char* lib_path) {
  return {.lib_path = lib_path, .insert = TfLiteExternalDelegateOptionsInsert};
}

TfLiteStatus TfLiteExternalDelegateOptionsInsert(TfLiteExternalDelegateOptions* options,
                                                 const char* key, const char* value) {
  if (options == nullptr || key == nullptr || value == nullptr || options->count < 0 ||
      options->count >= kExternalDelegateMaxOptions) {
    return kTfLiteError;
  }
  options->keys[options->count] = key;
  options->values[options->count++] = value;
  return kTfLiteOk;
}

TfLiteDelegate* TfLiteExternalDelegateCreate(const TfLiteExternalDelegateOptions* options) {
  return twite::c_api::Reporter().Make([&] { return Create(options); });
}

// The plugin destroys its delegate after the lock is released, as it may load others itself.
void TfLiteExternalDelegateDelete(TfLiteDelegate* delegate) {
  decltype(Loaded::delegates)::node_type last;
  const std::scoped_lock lock(AllLoaded().mutex);
  last = AllLoaded().delegates.extract(delegate);
}
