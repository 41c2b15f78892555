// The name of the synchronisation type that every back end takes.
#pragma once

#include "tensorflow/lite/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// "no_sync_obj": an input is ready when it is submitted, and an output when Wait returns.
TFL_CAPI_EXPORT extern const char kTfLiteSyncTypeNoSyncObj[];

#ifdef __cplusplus
}
#endif
