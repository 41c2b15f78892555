// Checks for kernels and delegates: each reports through a context and returns kTfLiteError from
// the calling function. common.h includes this file; the OPAQUE forms need c_api_opaque.h.
#pragma once

#define TF_LITE_KERNEL_LOG(context, ...) (context)->ReportError((context), __VA_ARGS__)
#define TF_LITE_OPAQUE_KERNEL_LOG(context, ...) \
  TfLiteOpaqueContextReportError((context), __VA_ARGS__)

#define TF_LITE_MAYBE_KERNEL_LOG(context, ...) \
  ((context) ? TF_LITE_KERNEL_LOG(context, __VA_ARGS__) : (void)0)
#define TF_LITE_OPAQUE_MAYBE_KERNEL_LOG(context, ...) \
  ((context) ? TF_LITE_OPAQUE_KERNEL_LOG(context, __VA_ARGS__) : (void)0)

// The checks, for either way of reporting.
#define TF_LITE_CHECK_(log, context, condition, ...) \
  do {                                               \
    if (!(condition)) {                              \
      log(context, __VA_ARGS__);                     \
      return kTfLiteError;                           \
    }                                                \
  } while (0)
#define TF_LITE_CHECK_TRUE_(log, context, a, text) \
  TF_LITE_CHECK_(log, context, a, "%s:%d %s was not true.", __FILE__, __LINE__, text)
#define TF_LITE_CHECK_EQ_(log, context, a, b, text)                                             \
  TF_LITE_CHECK_(log, context, (a) == (b), "%s:%d %s (%lld != %lld)", __FILE__, __LINE__, text, \
                 (long long)(a), (long long)(b))
#define TF_LITE_CHECK_TYPES_(log, context, a, b, text)                                      \
  TF_LITE_CHECK_(log, context, (a) == (b), "%s:%d %s (%s != %s)", __FILE__, __LINE__, text, \
                 TfLiteTypeGetName(a), TfLiteTypeGetName(b))
#define TF_LITE_CHECK_NEAR_(log, context, a, b, epsilon, text)                   \
  TF_LITE_CHECK_(log, context, ((a) > (b) ? (a) - (b) : (b) - (a)) <= (epsilon), \
                 "%s:%d %s (%f != %f)", __FILE__, __LINE__, text, (double)(a), (double)(b))

#define TF_LITE_ENSURE(context, a) TF_LITE_CHECK_TRUE_(TF_LITE_KERNEL_LOG, context, a, #a)
#define TF_LITE_ENSURE_MSG(context, a, ...) \
  TF_LITE_CHECK_(TF_LITE_KERNEL_LOG, context, a, __FILE__ " " __VA_ARGS__)
#define TF_LITE_ENSURE_EQ(context, a, b) \
  TF_LITE_CHECK_EQ_(TF_LITE_KERNEL_LOG, context, a, b, #a " != " #b)
#define TF_LITE_ENSURE_TYPES_EQ(context, a, b) \
  TF_LITE_CHECK_TYPES_(TF_LITE_KERNEL_LOG, context, a, b, #a " != " #b)
#define TF_LITE_ENSURE_NEAR(context, a, b, epsilon) \
  TF_LITE_CHECK_NEAR_(TF_LITE_KERNEL_LOG, context, a, b, epsilon, #a " not near " #b)

#define TF_LITE_OPAQUE_ENSURE(context, a) \
  TF_LITE_CHECK_TRUE_(TF_LITE_OPAQUE_KERNEL_LOG, context, a, #a)
#define TF_LITE_OPAQUE_ENSURE_MSG(context, a, ...) \
  TF_LITE_CHECK_(TF_LITE_OPAQUE_KERNEL_LOG, context, a, __FILE__ " " __VA_ARGS__)
#define TF_LITE_OPAQUE_ENSURE_EQ(context, a, b) \
  TF_LITE_CHECK_EQ_(TF_LITE_OPAQUE_KERNEL_LOG, context, a, b, #a " != " #b)
#define TF_LITE_OPAQUE_ENSURE_TYPES_EQ(context, a, b) \
  TF_LITE_CHECK_TYPES_(TF_LITE_OPAQUE_KERNEL_LOG, context, a, b, #a " != " #b)
#define TF_LITE_OPAQUE_ENSURE_NEAR(context, a, b, epsilon) \
  TF_LITE_CHECK_NEAR_(TF_LITE_OPAQUE_KERNEL_LOG, context, a, b, epsilon, #a " not near " #b)

// These two pass on a status that is not kTfLiteOk. The second takes an optional message.
#define TF_LITE_ENSURE_STATUS(call)                         \
  do {                                                      \
    const TfLiteStatus tflite_status_ = (call);             \
    if (tflite_status_ != kTfLiteOk) return tflite_status_; \
  } while (0)
#define TF_LITE_ENSURE_OK(context, call, ...)                                                     \
  do {                                                                                            \
    const TfLiteStatus tflite_status_ = (call);                                                   \
    if (tflite_status_ == kTfLiteOk) break;                                                       \
    if (sizeof("" #__VA_ARGS__) > 1) TF_LITE_MAYBE_KERNEL_LOG(context, __FILE__ " " __VA_ARGS__); \
    return tflite_status_;                                                                        \
  } while (0)
