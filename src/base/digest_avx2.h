// For base/digest.cc, on an x86 CPU that has AVX2.
#pragma once

#include "base/digest.h"

namespace twite {

Digest DigestWithAvx2(const void* data, size_t size);

}  // namespace twite
