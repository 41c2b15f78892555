#include <string>

#include "tensorflow/lite/c/c_api.h"
#include "twite/system.h"

const char* TfLiteVersion() {
  static const std::string kVersion = std::string("2.19.0+twite.").append(twite::Version());
  return kVersion.c_str();
}

const char* TfLiteExtensionApisVersion() { return TfLiteVersion(); }

int TfLiteSchemaVersion() { return 3; }
