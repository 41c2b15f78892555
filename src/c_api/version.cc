#include <string>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/version.h"
#include "twite/system.h"

const char* TfLiteVersion() {
  static const std::string kVersion =
      std::string(TFLITE_VERSION_STRING "+twite.").append(twite::Version());
  return kVersion.c_str();
}

const char* TfLiteExtensionApisVersion() { return TfLiteVersion(); }

int TfLiteSchemaVersion() { return TFLITE_SCHEMA_VERSION; }
