// Opening a plugin: an external delegate, or a stable one.
#include <dlfcn.h>
#include <flatbuffers/flatbuffers.h>
#include <unistd.h>

#include <cstdlib>

#include "base/bytes.h"
#include "base/error.h"
#include "tensorflow/lite/acceleration/configuration/c/stable_delegate.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/external/external_delegate_interface.h"
#include "tflite/printable.h"
#include "twite/delegate.h"

namespace twite {
namespace {

// Only plugins call these, so nothing else would make the linker take their files.
[[gnu::used]] const void* const kImportedByPlugins[] = {
    reinterpret_cast<const void*>(TfLiteOperatorCreate),
    reinterpret_cast<const void*>(TfLiteOpaqueTensorType),
    reinterpret_cast<const void*>(TfLiteOpaqueContextGetName)};

// Python opens its extensions locally, which hides their symbols. They are made global only for a
// plugin that needs them, as they would also stand in for those of any LiteRT that is loaded later.
void OfferOwnSymbols() {
  Dl_info self = {};
  if (dladdr(kImportedByPlugins, &self) != 0) {
    dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  }
}

// Binding every symbol now turns a missing one into an error, where later it would end the process.
// The library stays loaded, since a driver's threads may outlive its delegate.
void* Open(const std::string& library) {
  if (library.empty()) Fail(StatusCode::kIoError, "cannot load a delegate: its path is empty");
  const auto open = [](const std::string& file) { return dlopen(file.c_str(), RTLD_NOW); };
  std::string file = library;
  void* handle = open(file);
  if (handle == nullptr && file.find('/') == std::string::npos && access(file.c_str(), F_OK) == 0) {
    handle = open(file = "./" + library);
  }
  if (handle != nullptr) return handle;
  const auto lacks_api = [](const std::string& reason) {
    return reason.find("undefined symbol: TfLite") != std::string::npos;
  };
  std::string reason = dlerror();
  if (lacks_api(reason)) {
    OfferOwnSymbols();
    handle = open(file);
    if (handle != nullptr) return handle;
    reason = dlerror();
  }
  Fail(StatusCode::kIoError, "cannot load the delegate: {}{}", reason,
       lacks_api(reason) ? "; link the plugin, or this program, with libtensorflowlite_c" : "");
}

template <typename T>
T* Find(void* library, const char* symbol) {
  return reinterpret_cast<T*>(dlsym(library, symbol));
}

std::string& ReportedText() {
  thread_local std::string text;
  return text;
}

Delegate CreateExternal(void* library, const std::string& name, const Delegate::Options& options) {
  auto* create =
      Find<decltype(tflite_plugin_create_delegate)>(library, "tflite_plugin_create_delegate");
  auto* destroy =
      Find<decltype(tflite_plugin_destroy_delegate)>(library, "tflite_plugin_destroy_delegate");
  if (destroy == nullptr) Unsupported("{} has no tflite_plugin_destroy_delegate", name);

  // Some plugins keep the pointers.
  const auto kept = std::make_shared<Delegate::Options>(options);
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : *kept) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  ReportedText().clear();
  TfLiteDelegate* made = create(keys.data(), values.data(), keys.size(), [](const char* text) {
    if (text != nullptr) ReportedText() += (ReportedText().empty() ? "" : "; ") + std::string(text);
  });
  if (made == nullptr) {
    Fail(StatusCode::kInvalidArgument, "{} created no delegate: {}", name,
         ReportedText().empty()
             ? "it gave no reason; check that its device is there, and the options"
             : ReportedText());
  }
  const auto release = [destroy, kept](TfLiteDelegate* delegate) { destroy(delegate); };
  return Delegate(made, name, std::shared_ptr<TfLiteDelegate>(made, release));
}

// A TFLiteSettings with only the plugin's path and name, in stable_delegate_loader_settings.
SharedBytes DefaultSettings(const std::string& path, const std::string& name) {
  constexpr flatbuffers::voffset_t kPathField = 4;
  constexpr flatbuffers::voffset_t kNameField = 6;
  constexpr flatbuffers::voffset_t kLoaderField = 28;
  flatbuffers::FlatBufferBuilder builder;
  const auto stored_path = builder.CreateString(path);
  const auto stored_name = builder.CreateString(name);
  flatbuffers::uoffset_t start = builder.StartTable();
  builder.AddOffset(kPathField, stored_path);
  builder.AddOffset(kNameField, stored_name);
  const flatbuffers::Offset<void> loader(builder.EndTable(start));
  start = builder.StartTable();
  builder.AddOffset(kLoaderField, loader);
  builder.Finish(flatbuffers::Offset<void>(builder.EndTable(start)));
  return SharedBytes::Copy(std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize())));
}

// Only the root table is checked: the rest is in a schema that the plugin knows and Twite does not.
SharedBytes ReadSettings(const std::string& path) {
  SharedBytes bytes = SharedBytes::Copy(MapFile(path).span());
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  if (bytes.size() >= sizeof(uint64_t) && bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE) {
    flatbuffers::Verifier verifier(data, bytes.size());
    const size_t root = verifier.VerifyOffset(0);
    if (root != 0 && verifier.VerifyTableStart(data + root)) return bytes;
  }
  Fail(StatusCode::kInvalidArgument,
       "{} is not a TFLiteSettings FlatBuffer; `flatc --binary` makes one from JSON", path);
}

Delegate CreateStable(const TfLiteStableDelegate& stable, const std::string& name,
                      const Delegate::Options& options) {
  const std::string_view version = stable.delegate_abi_version ? stable.delegate_abi_version : "";
  if (!version.starts_with("1.")) {
    Unsupported("{} was built for version \"{}\" of the stable delegate ABI; Twite hosts {}", name,
                tflite::Printable(version), TFL_STABLE_DELEGATE_ABI_VERSION);
  }
  const TfLiteOpaqueDelegatePlugin* plugin = stable.delegate_plugin;
  if (plugin == nullptr || plugin->create == nullptr || plugin->destroy == nullptr) {
    Unsupported("{} has no functions to create and destroy its delegate", name);
  }
  Dl_info library = {};
  const std::string path = dladdr(&stable, &library) != 0 ? library.dli_fname : name;
  SharedBytes settings = DefaultSettings(path, stable.delegate_name ? stable.delegate_name : "");
  for (const auto& [key, value] : options) {
    if (key != "settings") {
      Fail(StatusCode::kInvalidArgument,
           "{} is a stable delegate, whose only option is \"settings\", but got \"{}\"", name, key);
    }
    settings = ReadSettings(value);
  }
  // Plugins look there for the libraries that ship with them.
  setenv("TFLITE_STABLE_DELEGATE_LIBRARY_PATH", path.substr(0, path.rfind('/')).c_str(), 1);
  TfLiteDelegate* made =
      plugin->create(settings.data() + flatbuffers::ReadScalar<uint32_t>(settings.data()));
  if (made == nullptr) {
    Fail(StatusCode::kInvalidArgument,
         "{} created no delegate; check that its device is there, and the settings", name);
  }
  const auto release = [plugin, settings](TfLiteDelegate* delegate) { plugin->destroy(delegate); };
  return Delegate(made, name, std::shared_ptr<TfLiteDelegate>(made, release));
}

}  // namespace

Result<Delegate> Delegate::Load(const std::string& library, const Options& options) {
  return Catch([&] {
    void* handle = Open(library);
    const std::string name = library.substr(library.rfind('/') + 1);
    if (dlsym(handle, "tflite_plugin_create_delegate") != nullptr) {
      return CreateExternal(handle, name, options);
    }
    if (const auto* stable = Find<const TfLiteStableDelegate>(handle, "TFL_TheStableDelegate")) {
      return CreateStable(*stable, name, options);
    }
    Unsupported(
        "{} is not a delegate: it has neither tflite_plugin_create_delegate nor "
        "TFL_TheStableDelegate",
        library);
  });
}

}  // namespace twite
