#include "fuzz/targets.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "fuzz/mutator.h"
#include "fuzz/watchdog.h"
#include "io/edgetpu.h"
#include "io/labels.h"
#include "io/metadata.h"
#include "io/npy.h"
#include "io/text.h"

namespace twite::fuzz {
namespace {

// The entry is a model's, with its zip of labels.
bool UseMetadata(Bytes file, const Effort& /*effort*/) {
  const Watchdog watchdog;
  const Result<Model> model = Model::FromBytes(file);
  return Succeeded(model.status()) && Succeeded(Catch([&] {
           for (const io::TensorMetadata& output : io::ReadMetadata(*model, 0).outputs) {
             if (!output.label_file.empty()) io::ReadPackedFile(model->bytes(), output.label_file);
           }
         }));
}

// The custom options of an edgetpu-custom-op.
bool UseEdgeTpuPackage(Bytes file, const Effort& /*effort*/) {
  const Watchdog watchdog;
  return Succeeded(Catch([&] { io::ReadEdgeTpuPackage(file); }));
}

// What is read must survive being written and read again.
bool UseNpy(Bytes file, const Effort& /*effort*/) {
  const Watchdog watchdog;
  const Result<io::Array> array = Catch([&] { return io::DecodeNpy(AsText(file)); });
  if (!Succeeded(array.status())) return false;
  const io::Array again = io::DecodeNpy(io::EncodeNpy(*array));
  if (again.type != array->type || again.bytes != array->bytes || again.strings != array->strings) {
    Report("an array changed on being saved");
  }
  if (array->type.element != DataType::kString) Succeeded(Catch([&] { io::RealValues(*array); }));
  return true;
}

bool UseLabels(Bytes file, const Effort& /*effort*/) {
  const Watchdog watchdog;
  const std::string_view text = AsText(file);
  if (std::ranges::any_of(io::DecodeUtf8(io::Printable(text)), io::IsControl)) {
    Report("a control character would reach the terminal");
  }
  Succeeded(Catch([&] { io::ParseLabels(text, file.size() % 4); }));
  return Succeeded(Catch([&] { io::ParseLabels(text, std::nullopt); }));
}

constexpr Target kTargets[] = {
    {"model", UseModel, MutateModel},   {"package", UsePackage, MutatePackage},
    {"metadata", UseMetadata, nullptr}, {"edgetpu", UseEdgeTpuPackage, nullptr},
    {"npy", UseNpy, nullptr},           {"labels", UseLabels, nullptr},
};

void PrintLine(const std::string& line) {
  static_cast<void>(std::fputs((line + '\n').c_str(), stderr));
}

}  // namespace

const Target& FindTarget(std::string_view name) {
  std::string known;
  for (const Target& target : kTargets) {
    if (target.name == name) return target;
    known += Format(" {}", target.name);
  }
  PrintLine(Format("there is no target '{}'; there are:{}", name, known));
  std::_Exit(2);
}

void Report(std::string_view finding) {
  PrintLine(Format("finding: {}", finding));
  std::abort();
}

bool Succeeded(const Status& status) {
  if (status.code() == StatusCode::kInternal) Report(status.message());
  if (!status.ok() && status.message().empty()) Report("an error has no message");
  return status.ok();
}

}  // namespace twite::fuzz
