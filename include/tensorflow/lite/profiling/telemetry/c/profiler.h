// Callbacks for TfLiteInterpreterOptionsSetTelemetryProfiler. Twite calls only the first, with the
// events "Invoke" and "ModifyGraphWithDelegate": it fuses operators, so it has no events for them.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TfLiteTelemetrySettings TfLiteTelemetrySettings;
typedef struct TfLiteTelemetryProfilerStruct TfLiteTelemetryProfilerStruct;

struct TfLiteTelemetryProfilerStruct {
  void* data;
  // The low 32 bits of `status` are a TfLiteStatus.
  void (*ReportTelemetryEvent)(TfLiteTelemetryProfilerStruct* profiler, const char* event_name,
                               uint64_t status);
  void (*ReportTelemetryOpEvent)(TfLiteTelemetryProfilerStruct* profiler, const char* event_name,
                                 int64_t op_idx, int64_t subgraph_idx, uint64_t status);
  void (*ReportSettings)(TfLiteTelemetryProfilerStruct* profiler, const char* setting_name,
                         const TfLiteTelemetrySettings* settings);
  uint32_t (*ReportBeginOpInvokeEvent)(TfLiteTelemetryProfilerStruct* profiler, const char* op_name,
                                       int64_t op_idx, int64_t subgraph_idx);
  void (*ReportEndOpInvokeEvent)(TfLiteTelemetryProfilerStruct* profiler, uint32_t event_handle);
  void (*ReportOpInvokeEvent)(TfLiteTelemetryProfilerStruct* profiler, const char* op_name,
                              uint64_t elapsed_time, int64_t op_idx, int64_t subgraph_idx);
};

#ifdef __cplusplus
}
#endif
