#include "cli/output/formats.h"

#include <cmath>

#include "cli/console.h"
#include "io/text.h"

namespace twite::cli {
namespace {

std::string Number(double value) {
  return Format(value == std::floor(value) && std::abs(value) < 1e15 ? "{:.0f}" : "{:.4g}", value);
}

std::vector<std::string> Cells(const ClassScore& score, const std::string& value) {
  return {DisplayName(score), value, score.label.empty() ? "" : Format("class {}", score.index)};
}

void PrintDetections(const std::vector<Detection>& detections, size_t indent) {
  Table table("lrll");
  if (detections.empty()) table.Add({"no detections"});
  for (const Detection& found : detections) {
    std::vector<std::string> cells = Cells(found, Format("{:.3f}", found.score));
    cells.push_back(Format("left {}, top {}, right {}, bottom {}", Number(found.left),
                           Number(found.top), Number(found.right), Number(found.bottom)));
    table.Add(cells);
  }
  table.Print(indent);
}

// A row for each index of the leading axes, if rows are short enough to line up.
void PrintValues(const OutputSummary& output, size_t indent) {
  constexpr int kMaxColumns = 10;
  std::vector<std::string> values;
  for (const double value : output.values) values.push_back(Number(value));
  const int columns = output.type.rank() < 2 ? 1 : output.type.dim(-1);
  if (columns == 1 || columns > kMaxColumns) {
    PrintParagraph(Join(values, " "), indent);
    return;
  }
  Table table(std::string(columns, 'r'));
  for (auto row = values.begin(); row != values.end(); row += columns)
    table.Add({row, row + columns});
  table.Print(indent);
}

void PrintNumbers(const OutputSummary& output, size_t indent) {
  if (!output.values.empty()) {
    PrintValues(output, indent);
  } else if (const auto& all = output.statistics) {
    PrintParagraph(
        Format("min {}, mean {}, max {} at {}{}", Number(all->min), Number(all->mean),
               Number(all->max), all->max_position,
               all->not_finite > 0 ? Format("; {} are NaN or infinite", all->not_finite) : ""),
        indent);
  }
}

void PrintOutput(const OutputSummary& output, size_t indent) {
  Table table("llrl");
  const auto add = [&](const std::string& row, std::vector<std::string> cells) {
    cells.insert(cells.begin(), row);
    table.Add(cells);
  };
  for (size_t row = 0; row < output.top.size(); ++row) {
    for (const ClassScore& score : output.top[row]) {
      add(output.top.size() > 1 ? Format("[{}]", row) : "",
          Cells(score, Format("{:.3f}", score.score)));
    }
  }
  for (const ClassScore& share : output.shares) add("", Cells(share, Percent(share.score)));
  for (const std::string& text : output.strings) table.Add({text});
  table.Print(indent);
  if (output.top.empty() && output.shares.empty()) PrintNumbers(output, indent);
}

Json ScoreToJson(const ClassScore& score, std::string_view key) {
  return Json::Object({{"index", score.index},
                       {"label", score.label.empty() ? Json() : Json(score.label)},
                       {key, score.score}});
}

Json OutputToJson(const OutputSummary& output) {
  Json json = ToJson(output.name, output.type);
  if (!output.top.empty()) {
    Json top = Json::Array();
    for (size_t row = 0; row < output.top.size(); ++row) {
      for (const ClassScore& score : output.top[row]) {
        Json entry = ScoreToJson(score, "score");
        entry.Set("row", row);
        top.Append(entry);
      }
    }
    json.Set("top", top);
  }
  if (!output.shares.empty()) {
    json.Set("shares", Json::Array(output.shares, [](const ClassScore& share) {
               return ScoreToJson(share, "share");
             }));
  }
  if (const auto& all = output.statistics) {
    json.Set("min", all->min);
    json.Set("mean", all->mean);
    json.Set("max", all->max);
    json.Set("max_position", all->max_position);
    json.Set("not_finite", all->not_finite);
  }
  if (!output.values.empty()) json.Set("values", output.values);
  if (output.type.element == DataType::kString) json.Set("strings", output.strings);
  return json;
}

struct CsvRow {
  std::string_view output;
  std::string_view kind;
  std::optional<int64_t> index;
  std::string_view label;
  std::optional<double> value;
  std::string box = ",,,";
};

void PrintRow(const std::string& input, const CsvRow& row) {
  Write(Format("{},{},{},{},{},{},{}\n", io::CsvField(input), io::CsvField(row.output), row.kind,
               row.index ? Format("{}", *row.index) : "", io::CsvField(row.label),
               row.value ? Format("{:.9g}", *row.value) : "", row.box));
}

void PrintRows(const std::string& input, const OutputSummary& output) {
  for (size_t row = 0; row < output.top.size(); ++row) {
    const std::string name =
        output.top.size() > 1 ? Format("{}[{}]", output.name, row) : output.name;
    for (const ClassScore& score : output.top[row]) {
      PrintRow(input, {name, "class", score.index, score.label, score.score});
    }
  }
  for (const ClassScore& share : output.shares) {
    PrintRow(input, {output.name, "share", share.index, share.label, share.score});
  }
  for (int64_t i = 0; i < std::ssize(output.strings); ++i) {
    PrintRow(input, {output.name, "string", i, output.strings[i]});
  }
  if (!output.top.empty() || !output.shares.empty()) return;
  for (int64_t i = 0; i < std::ssize(output.values); ++i) {
    PrintRow(input, {output.name, "value", i, "", output.values[i]});
  }
  if (output.values.empty() && output.statistics) {
    PrintRow(input, {.output = output.name, .kind = "min", .value = output.statistics->min});
    PrintRow(input, {.output = output.name, .kind = "mean", .value = output.statistics->mean});
    PrintRow(input, {.output = output.name, .kind = "max", .value = output.statistics->max});
  }
}

}  // namespace

std::string DisplayName(const ClassScore& score) {
  return score.label.empty() ? Format("class {}", score.index) : score.label;
}

void PrintText(const std::string& input, const Answer& answer) {
  const size_t indent = input.empty() ? 0 : 2;
  if (!input.empty()) PrintLine(input);
  if (answer.detections) PrintDetections(*answer.detections, indent);
  for (const OutputSummary& output : answer.outputs) {
    if (output.in_detections) continue;
    // A lone list of classes speaks for itself.
    const bool bare = answer.outputs.size() == 1 && !(output.top.empty() && output.shares.empty());
    if (!bare) Print("{}{}  {}", std::string(indent, ' '), output.name, output.type);
    PrintOutput(output, bare ? indent : indent + 2);
  }
}

Json ToJson(const std::string& name, const TensorType& type) {
  Json json = Json::Object({{"name", name}, {"type", Name(type.element)}, {"shape", type.shape}});
  if (io::IsQuantized(type)) {
    json.Set("quantization", Json::Object({{"scales", type.quantization.scales},
                                           {"zero_points", type.quantization.zero_points},
                                           {"axis", type.quantization.axis}}));
  }
  return json;
}

Json ToJson(const std::string& input, const Answer& answer) {
  Json json = Json::Object({{"input", input}});
  if (answer.detections) {
    json.Set("detections", Json::Array(*answer.detections, [](const Detection& found) {
               Json entry = ScoreToJson(found, "score");
               entry.Set("box", Json::Object({{"left", found.left},
                                              {"top", found.top},
                                              {"right", found.right},
                                              {"bottom", found.bottom}}));
               return entry;
             }));
  }
  json.Set("outputs", Json::Array(answer.outputs, OutputToJson));
  return json;
}

void PrintCsvHeader() { Write("input,output,kind,index,label,value,left,top,right,bottom\n"); }

void PrintCsv(const std::string& input, const Answer& answer) {
  if (answer.detections) {
    if (answer.detections->empty()) PrintRow(input, {.kind = "none"});
    for (const Detection& found : *answer.detections) {
      PrintRow(input, {"", "detection", found.index, found.label, found.score,
                       Format("{},{},{},{}", found.left, found.top, found.right, found.bottom)});
    }
  }
  for (const OutputSummary& output : answer.outputs) {
    if (!output.in_detections) PrintRows(input, output);
  }
}

void PrintCsv(const std::string& input, const Status& failure) {
  PrintRow(input, {.kind = "error", .label = failure.message()});
}

}  // namespace twite::cli
