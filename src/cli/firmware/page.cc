#include "cli/firmware/page.h"

#include <algorithm>
#include <filesystem>

#include "cli/console.h"
#include "cli/failure.h"
#include "cli/firmware/report.h"
#include "codegen/layers.h"
#include "io/file.h"
#include "io/text.h"

namespace twite::cli {
namespace {

using codegen::Firmware;

// The chart's size and margins, in its own units.
constexpr double kWidth = 1000;
constexpr double kHeight = 360;
constexpr double kLeft = 70;
constexpr double kTop = 10;
constexpr double kBottom = 28;
constexpr size_t kMostLabels = 32;

std::string Escaped(std::string_view text) {
  std::string html;
  for (const char letter : io::Printable(text)) {
    const bool special = letter == '<' || letter == '>' || letter == '&' || letter == '"';
    html += special ? Format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return html;
}

std::string Grouped(int64_t number) {
  std::string digits = Format("{}", number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(digits.begin() + at, ',');
  return digits;
}

class ArenaChart {
 public:
  explicit ArenaChart(const Firmware& firmware) : firmware_(firmware) {
    for (const memory::Stage& stage : firmware.plan.stages) {
      stages_.resize(stage.chain.last + 1, &stage);
    }
    for (const codegen::Area& area : firmware.areas) {
      bases_.push_back(total_);
      total_ += area.bytes;
    }
    total_ += firmware.kept_bytes;
  }

  std::string Draw() const {
    std::string svg = Format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="RAM over time">)",
                             kWidth, kHeight);
    for (size_t i = 0; i < bases_.size(); ++i) svg += Rule(bases_[i], firmware_.areas[i].name);
    if (firmware_.kept_bytes > 0) svg += Rule(total_ - firmware_.kept_bytes, "");
    svg += Rule(total_, "");
    const size_t step = firmware_.layer_count() / kMostLabels + 1;
    for (size_t layer = 1; layer <= firmware_.layer_count(); layer += step) {
      svg += Format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
                    (X(layer) + X(layer + 1)) / 2, kHeight - kBottom + 18, layer);
    }
    for (size_t buffer = 0; buffer < firmware_.plan.sizes.size(); ++buffer) {
      if (firmware_.plan.sizes[buffer] > 0) svg += Block(buffer);
    }
    return svg + "</svg>";
  }

 private:
  double X(size_t layer) const {
    const size_t count = std::max<size_t>(firmware_.layer_count(), 1);
    return kLeft + (kWidth - kLeft) *
                       static_cast<double>(std::clamp<size_t>(layer, 1, count + 1) - 1) /
                       static_cast<double>(count);
  }
  double Y(size_t address) const {
    return kHeight - kBottom -
           (kHeight - kBottom - kTop) * static_cast<double>(address) / static_cast<double>(total_);
  }

  // An address too near the top to be labelled gets only its line.
  std::string Rule(size_t address, const std::string& area) const {
    const double y = Y(address);
    std::string svg =
        Format(R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)", kLeft, kWidth, y);
    if (address != total_ && y < kTop + 14) return svg;
    const std::string label = firmware_.has_regions && !area.empty() ? area : Grouped(address);
    return svg + Format(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeft - 8, y + 4,
                        Escaped(label));
  }

  std::string Block(size_t buffer) const {
    const memory::Place& place = firmware_.plan.places[buffer];
    const size_t bytes = firmware_.plan.sizes[buffer];
    const memory::BufferLifetime& lifetime = firmware_.workload.buffers[buffer];
    const bool in_instance = place.region == Firmware::kInInstance;
    size_t first = in_instance ? 0 : lifetime.first_step;
    size_t last = in_instance ? stages_.size() - 1 : lifetime.last_step;

    const char* kind = first == last ? "scratch" : "tensor";
    std::string about = Format("written by layer {}", first);
    bool lasts_through_ticks = first != last;
    if (const auto& schedule = stages_[first]->schedule) {
      const auto line =
          std::ranges::find(schedule->lines, static_cast<int>(buffer), &memory::LineBuffer::buffer);
      if (line != schedule->lines.end()) {
        kind = "line";
        about += Format("; the whole tensor has {}", Grouped(lifetime.bytes));
        lasts_through_ticks = line->kept_bytes > 0;
      }
    }
    if (lasts_through_ticks) {
      first = stages_[first]->chain.first;
      last = stages_[last]->chain.last;
    }
    const graph::Storage storage = firmware_.graph.buffers[buffer].storage;
    if (storage != graph::Storage::kTemporary) {
      kind = "kept";
      about = storage == graph::Storage::kInput    ? "an input"
              : storage == graph::Storage::kOutput ? "an output"
                                                   : "state";
    }
    const size_t address =
        place.offset + (in_instance ? total_ - firmware_.kept_bytes : bases_[place.region]);
    return Format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.2f}">)"
                  "<title>{} bytes, {}</title></rect>\n",
                  kind, X(first), Y(address + bytes), X(last + 1) - X(first),
                  Y(address) - Y(address + bytes), Grouped(bytes), about);
  }

  const Firmware& firmware_;
  std::vector<const memory::Stage*> stages_;  // For each node.
  std::vector<size_t> bases_;                 // The areas are stacked, with the instance on top.
  size_t total_ = 0;
};

std::string Rows(const std::vector<LayerFigures>& layers) {
  const auto figures = [](const LayerFigures& layer) {
    return std::array<int64_t, 3>{layer.instructions.value_or(-1),
                                  static_cast<int64_t>(layer.ram_bytes),
                                  static_cast<int64_t>(layer.flash_bytes)};
  };
  std::array<int64_t, 3> most = {1, 1, 1};
  for (const LayerFigures& layer : layers) {
    std::ranges::transform(most, figures(layer), most.begin(), std::ranges::max);
  }
  std::string html;
  for (const LayerFigures& layer : layers) {
    html += Format(R"(<tr><td align="right">{0}<td class="name" title="{1}">{1})"
                   R"(<td class="name" title="{2}">{2}<td>{3})",
                   layer.number, Escaped(layer.origin), Escaped(layer.kernel),
                   layer.streamed ? "streamed" : "whole");
    for (size_t i = 0; i < most.size(); ++i) {
      const int64_t figure = figures(layer)[i];
      html += figure < 0 ? "<td>"
                         : Format(R"(<td class="figure" style="--share:{}%">{})",
                                  figure * 100 / most[i], Grouped(figure));
    }
    html += '\n';
  }
  return html;
}

std::string Total(std::string_view heading, int64_t figure) {
  return Format("<div><dt>{}<dd>{}</div>", heading, Grouped(figure));
}

}  // namespace

void WriteFirmwarePage(const std::string& model_path, const SessionOptions& session_options,
                       FirmwareFlags flags, const std::string& page_path) {
  if (flags.target.empty()) flags.target = "cortex-m4";
  Session session(LoadModel(model_path, session_options), session_options);
  const Firmware firmware = CompileFirmware(session, session_options, flags);
  const Result<sim::Simulation> simulation =
      Catch([&] { return sim::Simulate(firmware, codegen::NoiseInputs(firmware, 1), {}, {}); });
  if (simulation.status().code() == StatusCode::kCancelled) ThrowIfFailed(simulation.status());
  const sim::Counts* counts =
      simulation.ok() && simulation->counts ? &*simulation->counts : nullptr;

  std::string totals = Total("Layers", firmware.layer_count());
  std::string note = "Counted under QEMU. Instructions are not cycles.";
  if (counts != nullptr) {
    totals += Total("Instructions", counts->instructions) +
              Total("RAM with the stack, bytes", TotalRam(firmware, *counts)) +
              Total("Flash, bytes", counts->flash_bytes);
  } else {
    totals += Total("RAM without the stack, bytes", firmware.ram_bytes());
    note = "Instructions were not counted: " +
           (simulation.ok() ? "this target is not emulated" : simulation.status().message());
    Tell("note", note);
  }
  const std::vector<size_t> constant_bytes = codegen::PrintLayers(firmware, false).constant_bytes;
  const std::string file = std::filesystem::path(model_path).filename().string();
  std::ranges::replace(note, '\n', ' ');
  io::WriteFile(page_path, codegen::FillTemplate(
                               "report.html.in",
                               {{"TITLE", Escaped(Format("{} on {}", file, firmware.target.name))},
                                {"TOTALS", totals},
                                {"NOTE", Escaped(note)},
                                {"ARENA", ArenaChart(firmware).Draw()},
                                {"ROWS", Rows(ListLayers(firmware, constant_bytes, counts))}}));
}

}  // namespace twite::cli
