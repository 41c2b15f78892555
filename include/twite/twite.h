// The whole C++ API.
#pragma once

#include "twite/delegate.h"
#include "twite/instance.h"
#include "twite/limits.h"
#include "twite/model.h"
#include "twite/package.h"
#include "twite/status.h"
#include "twite/system.h"
#include "twite/tensor.h"
