// What a stable delegate's shared library exports, as the data symbol TFL_TheStableDelegate.
#pragma once

#include "tensorflow/lite/acceleration/configuration/c/delegate_plugin.h"

#define TFL_STABLE_DELEGATE_ABI_VERSION "1.0.0"

typedef struct TfLiteStableDelegate {
  const char* delegate_abi_version;  // TFL_STABLE_DELEGATE_ABI_VERSION.
  const char* delegate_name;
  const char* delegate_version;
  const TfLiteOpaqueDelegatePlugin* delegate_plugin;
} TfLiteStableDelegate;
