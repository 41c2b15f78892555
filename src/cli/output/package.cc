#include "cli/output/package.h"

namespace twite::cli {
namespace {

std::string DescribeStart(const PackageInfo& package, const PlanInfo& plan) {
  if (package.target.empty()) return "compiled from its source, as " + package.reason;
  if (plan.compiled == 0) return Format("from its executable for {}", package.target);
  return Format(
      "from its executable for {}, but {} of {} parts did not fit these shapes or options and were "
      "compiled from its source",
      package.target, plan.compiled, plan.compiled + plan.precompiled);
}

}  // namespace

std::string DescribeContents(const PackageInfo& package) {
  std::vector<std::string> parts = {"source " + HumanBytes(package.source_bytes)};
  for (const auto& [target, bytes] : package.executables)
    parts.push_back(Format("{} {}", target, HumanBytes(bytes)));
  return Join(parts);
}

Json ContentsToJson(const PackageInfo& package) {
  return Json::Object(
      {{"model", package.model},
       {"source_bytes", package.source_bytes},
       {"executables", Json::Array(package.executables, [](const PackageInfo::Executable& it) {
          return Json::Object({{"target", it.target}, {"bytes", it.bytes}});
        })}});
}

void AddPackageRows(Table& table, const PackageInfo& package, const PlanInfo& plan) {
  table.Add({"Package", Format("format {}, by Twite {}, of {}", package.format_version,
                               package.release, Join(package.models))});
  table.Add({"Holds", Format("for {}: {}", package.model, DescribeContents(package))});
  table.Add({"Start", DescribeStart(package, plan)});
}

Json ToJson(const PackageInfo& package, const PlanInfo& plan) {
  Json json = ContentsToJson(package);
  json.Set("format_version", package.format_version);
  json.Set("release", package.release);
  json.Set("models", package.models);
  json.Set("target", package.target.empty() ? Json() : Json(package.target));
  json.Set("reason", package.target.empty() ? Json(package.reason) : Json());
  json.Set("precompiled", plan.precompiled);
  json.Set("compiled", plan.compiled);
  return json;
}

}  // namespace twite::cli
