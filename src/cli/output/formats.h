// An Answer as text, JSON or CSV. `input` names the run.
#pragma once

#include <string>

#include "cli/json.h"
#include "cli/output/answer.h"

namespace twite::cli {

// Under a heading, unless `input` is empty.
void PrintText(const std::string& input, const Answer& answer);

Json ToJson(const std::string& input, const Answer& answer);

// The members that describe a tensor, in every command's JSON.
Json ToJson(const std::string& name, const TensorType& type);

// One fact to a row, so that the columns are the same for every model.
void PrintCsvHeader();
void PrintCsv(const std::string& input, const Answer& answer);
void PrintCsv(const std::string& input, const Status& failure);

// The label, or "class 3" if there is none.
std::string DisplayName(const ClassScore& score);

}  // namespace twite::cli
