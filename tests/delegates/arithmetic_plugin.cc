// The arithmetic delegate as an external plugin. Its one option is `fail`, which names a callback.
#include "arithmetic.h"
#include "tensorflow/lite/delegates/external/external_delegate_interface.h"

TfLiteDelegate* tflite_plugin_create_delegate(const char* const* options_keys,
                                              const char* const* options_values, size_t num_options,
                                              void (*report_error)(const char*)) {
  std::string fails;
  for (size_t i = 0; i < num_options; ++i) {
    if (std::strcmp(options_keys[i], "fail") != 0) {
      report_error(("unknown option " + std::string(options_keys[i])).c_str());
      return nullptr;
    }
    fails = options_values[i];
  }
  auto* delegate = new test_delegates::Arithmetic;
  delegate->fails = fails;
  return delegate;
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  delete static_cast<test_delegates::Arithmetic*>(delegate);
}
