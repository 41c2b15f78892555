// What a package holds, and what became of it.
#pragma once

#include <string>

#include "cli/console.h"
#include "cli/json.h"
#include "twite/instance.h"
#include "twite/package.h"

namespace twite::cli {

// "source 3.9 MiB, avx2 3.6 MiB"
std::string DescribeContents(const PackageInfo& package);
Json ContentsToJson(const PackageInfo& package);

// These take the package as it is after `plan` was compiled.
void AddPackageRows(Table& table, const PackageInfo& package, const PlanInfo& plan);
Json ToJson(const PackageInfo& package, const PlanInfo& plan);

}  // namespace twite::cli
