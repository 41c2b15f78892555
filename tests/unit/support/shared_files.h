// Public models and inputs, which live in a folder named `shared` beside the repository.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <string_view>

namespace twite {

// SharedPath("models/kws_ds_cnn_int8.tflite").
inline std::string SharedPath(std::string_view relative) {
  return std::string(TWITE_SOURCE_DIR "/../shared/").append(relative);
}

inline bool SharedFilesRequired() {
  const char* value = std::getenv("TWITE_REQUIRE_SHARED");
  return value && std::string_view(value) == "1";
}

}  // namespace twite

// Ends the test if a shared file or folder is missing: as skipped or, under
// TWITE_REQUIRE_SHARED=1, as failed.
#define TWITE_NEED_SHARED(relative)                                     \
  do {                                                                  \
    const std::string needed = ::twite::SharedPath(relative);           \
    if (access(needed.c_str(), R_OK) == 0) break;                       \
    if (::twite::SharedFilesRequired()) FAIL() << "missing " << needed; \
    GTEST_SKIP() << "missing " << needed;                               \
  } while (false)
