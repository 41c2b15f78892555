// Every operator table, as TWITE_OPERATORS(function). See ops/registry.h.
#include "ops/control/list.inc"
#include "ops/custom/list.inc"
#include "ops/dense/list.inc"
#include "ops/image/list.inc"
#include "ops/indexing/list.inc"
#include "ops/math/list.inc"
#include "ops/movement/list.inc"
#include "ops/recurrent/list.inc"
