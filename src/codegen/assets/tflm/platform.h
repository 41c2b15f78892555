// TFLite Micro's logging, checks, clock and profiler. The functions that a port supplies have weak
// defaults, so an application's own take their place.
#ifndef TWITE_TFLM_PLATFORM_H_
#define TWITE_TFLM_PLATFORM_H_

#include <stdarg.h>
#include <stdlib.h>

#include "types.h"

extern "C" void DebugLog(const char* format, va_list arguments);

inline void VMicroPrintf(const char* format, va_list arguments) {
#ifdef TF_LITE_STRIP_ERROR_STRINGS
  static_cast<void>(format);
  static_cast<void>(arguments);
#else
  DebugLog(format, arguments);
  DebugLog("\r\n", arguments);
#endif
}

inline void MicroPrintf(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  VMicroPrintf(format, arguments);
  va_end(arguments);
}

#define TFLITE_ABORT abort()
#define TFLITE_CHECK(condition) ((condition) ? static_cast<void>(0) : TFLITE_ABORT)
#define TFLITE_CHECK_EQ(a, b) TFLITE_CHECK((a) == (b))
#define TFLITE_CHECK_NE(a, b) TFLITE_CHECK((a) != (b))
#define TFLITE_CHECK_GE(a, b) TFLITE_CHECK((a) >= (b))
#define TFLITE_CHECK_GT(a, b) TFLITE_CHECK((a) > (b))
#define TFLITE_CHECK_LE(a, b) TFLITE_CHECK((a) <= (b))
#define TFLITE_CHECK_LT(a, b) TFLITE_CHECK((a) < (b))
#ifdef NDEBUG
#define TFLITE_DCHECK(condition) static_cast<void>(0)
#else
#define TFLITE_DCHECK(condition) TFLITE_CHECK(condition)
#endif

#define TF_LITE_REPORT_ERROR(reporter, ...) \
  static_cast<::tflite::ErrorReporter*>(reporter)->Report(__VA_ARGS__)

namespace tflite {

void InitializeTarget();
uint32_t ticks_per_second();
uint32_t GetCurrentTimeTicks();

inline uint32_t TicksToMs(int32_t ticks) {
  const uint32_t rate = ticks_per_second();
  return static_cast<uint32_t>(int64_t{ticks} * 1000 / (rate > 0 ? rate : 1));
}

// How applications logged before MicroPrintf.
class ErrorReporter {
 public:
  virtual int Report(const char* format, va_list arguments) = 0;

  int Report(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int result = Report(format, arguments);
    va_end(arguments);
    return result;
  }

 protected:
  ~ErrorReporter() = default;
};

class MicroErrorReporter final : public ErrorReporter {
 public:
  using ErrorReporter::Report;
  int Report(const char* format, va_list arguments) override {
    VMicroPrintf(format, arguments);
    return 0;
  }
};

inline ErrorReporter* GetMicroErrorReporter() {
  static MicroErrorReporter reporter;
  return &reporter;
}

class MicroProfilerInterface {
 public:
  virtual uint32_t BeginEvent(const char* tag) = 0;
  virtual void EndEvent(uint32_t event) = 0;

 protected:
  ~MicroProfilerInterface() = default;
};

// Keeps the latest events. An interpreter makes one for each Invoke.
class MicroProfiler : public MicroProfilerInterface {
 public:
  uint32_t BeginEvent(const char* tag) override {
    const uint32_t event = count_++ % kCapacity;
    events_[event] = {tag, GetCurrentTimeTicks(), 0};
    return event;
  }
  void EndEvent(uint32_t event) override {
    events_[event].ticks = GetCurrentTimeTicks() - events_[event].start;
  }
  void ClearEvents() { count_ = 0; }

  uint32_t GetTotalTicks() const {
    uint32_t total = 0;
    for (uint32_t i = 0; i < count_ && i < kCapacity; ++i) total += events_[i].ticks;
    return total;
  }

  void Log() const { LogEach("%s took %lu ticks"); }
  void LogCsv() const {
    MicroPrintf("\"Tag\",\"Ticks\"");
    LogEach("%s,%lu");
  }
  void LogTicksPerTagCsv() const { LogCsv(); }

 private:
  static constexpr uint32_t kCapacity = 32;

  struct Event {
    const char* tag;
    uint32_t start;
    uint32_t ticks;
  };

  void LogEach(const char* format) const {
    for (uint32_t i = 0; i < count_ && i < kCapacity; ++i) {
      MicroPrintf(format, events_[i].tag, static_cast<unsigned long>(events_[i].ticks));
    }
  }

  Event events_[kCapacity] = {};
  uint32_t count_ = 0;
};

}  // namespace tflite

#endif
