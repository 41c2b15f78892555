#include "cli/failure.h"

#include "cli/console.h"

namespace twite::cli {
namespace {

struct Kind {
  const char* name;
  ExitCode exit_code;
};

Kind KindOf(StatusCode code) {
  switch (code) {
    case StatusCode::kInvalidArgument:
      return {"invalid_argument", ExitCode::kUsage};
    case StatusCode::kIoError:
      return {"file", ExitCode::kFile};
    case StatusCode::kInvalidModel:
      return {"invalid_model", ExitCode::kInvalidModel};
    case StatusCode::kUnsupported:
      return {"unsupported", ExitCode::kUnsupported};
    case StatusCode::kRunFailed:
      return {"run_failed", ExitCode::kRunFailed};
    case StatusCode::kOutOfMemory:
      return {"out_of_memory", ExitCode::kOutOfMemory};
    case StatusCode::kCancelled:
      return {"cancelled", ExitCode::kCancelled};
    default:
      return {"internal", ExitCode::kInternal};
  }
}

}  // namespace

Json ToJson(const Status& failure) {
  return Json::Object({{"code", KindOf(failure.code()).name}, {"message", failure.message()}});
}

ExitCode ReportFailure(const Status& failure, bool json) {
  Tell("error", failure.message());
  // Standard output may be the very thing that failed.
  if (json) (void)Catch([&] { Print(Json::Object({{"error", ToJson(failure)}})); });
  return KindOf(failure.code()).exit_code;
}

}  // namespace twite::cli
