#include "cli/firmware/report.h"

#include "cli/console.h"
#include "graph/control.h"

namespace twite::cli {

std::vector<LayerFigures> ListLayers(const codegen::Firmware& firmware,
                                     const std::vector<size_t>& constant_bytes,
                                     const sim::Counts* counts) {
  std::vector<LayerFigures> layers;
  for (const memory::Stage& stage : firmware.plan.stages) {
    for (size_t i = stage.chain.first; i <= stage.chain.last; ++i) {
      const graph::Node& node = firmware.graph.nodes[i];
      if (!node.op || graph::AsControl(node) != nullptr) continue;
      layers.push_back({i, firmware.origins[i], node.op->name(), stage.schedule.has_value(),
                        std::nullopt, stage.peak_bytes + firmware.instance_bytes(),
                        constant_bytes[i]});
      if (counts != nullptr) layers.back().instructions = counts->layer_instructions[i];
    }
  }
  return layers;
}

Json ToJson(const LayerFigures& layer) {
  return Json::Object({{"layer", layer.number},
                       {"origin", layer.origin},
                       {"kernel", layer.kernel},
                       {"streamed", layer.streamed},
                       {"instructions", layer.instructions ? Json(*layer.instructions) : Json()},
                       {"ram_bytes", layer.ram_bytes},
                       {"flash_bytes", layer.flash_bytes}});
}

void PrintLayers(const std::vector<LayerFigures>& layers) {
  Table table("rllrrrl");
  table.Add({"layer", "from", "kernel", "instructions", "RAM", "constants", ""});
  for (const LayerFigures& layer : layers) {
    table.Add({Format("{}", layer.number), Shorten(layer.origin, 30), Shorten(layer.kernel, 24),
               layer.instructions ? Format("{}", *layer.instructions) : "",
               Format("{}", layer.ram_bytes), Format("{}", layer.flash_bytes),
               layer.streamed ? "streamed" : ""});
  }
  table.Print();
}

size_t TotalRam(const codegen::Firmware& firmware, const sim::Counts& counts) {
  return firmware.ram_bytes() + counts.static_bytes + counts.stack_bytes;
}

}  // namespace twite::cli
