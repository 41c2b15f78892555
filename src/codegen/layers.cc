#include "codegen/layers.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "codegen/spelling.h"
#include "graph/control.h"
#include "kernels/portable/copy.h"

namespace twite::codegen {
namespace {

constexpr size_t kLongestOrigin = 80;

std::string Plus(const std::string& base, size_t offset) {
  return offset == 0 ? base : Format("{} + {}", base, offset);
}

std::string BaseOf(const Firmware& firmware, int region) {
  if (region == Firmware::kInInstance) return "instance->kept";
  return Format("instance->{}.bytes", firmware.areas[region].variable());
}

class LayerPrinter {
 public:
  LayerPrinter(const Firmware& firmware, bool with_hook)
      : firmware_(firmware), graph_(firmware.graph), with_hook_(with_hook) {}

  LayerSource Print() && {
    source_.headers.insert("kernels/firmware/call.h");
    source_.constant_bytes.resize(graph_.nodes.size());
    for (const memory::Stage& stage : firmware_.plan.stages) {
      if (stage.schedule) {
        PrintChain(stage.chain, *stage.schedule);
      } else if (const graph::Control* control =
                     graph::AsControl(graph_.nodes[stage.chain.first])) {
        PrintControl(stage.chain.first, control->kind());
      } else if (AsKitKernel(graph_.nodes[stage.chain.first]) != nullptr) {
        BeginKitCall(stage.chain.first);
      } else if (graph_.nodes[stage.chain.first].op) {
        PrintWhole(stage.chain.first);
      }
    }
    PrintReset();
    for (const KitResident& resident : firmware_.residents) PrintKitLife(resident);

    std::string bases;
    for (const auto& [region, name] : bases_) {
      bases += Format("  uint8_t* const {} = {};\n", name, BaseOf(firmware_, region));
    }
    source_.invoke.insert(0, bases);
    return std::move(source_);
  }

 private:
  void Statement(std::string_view text) { source_.invoke += Wrapped(text, indent_); }

  std::string Address(const graph::Value& value, size_t layer) {
    if (!value.present()) return "nullptr";
    if (graph_.IsConstant(value)) {
      const size_t before = source_.constants.bytes();
      const std::string name =
          source_.constants.Add(graph_.buffer(value).data, Format("layer {}", layer));
      source_.constant_bytes[layer] += source_.constants.bytes() - before;
      return Plus(name, value.offset);
    }
    const memory::Place& place = firmware_.plan.places[value.buffer];
    const std::string name = place.region == Firmware::kInInstance ? "kept"
                             : firmware_.has_regions ? "in_" + firmware_.areas[place.region].name
                                                     : "scratch";
    bases_.emplace(place.region, name);
    return Plus(name, place.offset + value.offset);
  }

  std::string Operands(size_t layer) {
    std::string list;
    for (const graph::Operand& operand : graph_.nodes[layer].operands) {
      list += ", " + Address(operand, layer);
    }
    return list;
  }

  std::string Heading(size_t layer) const {
    std::string origin = CommentText(firmware_.origins[layer]);
    if (origin.size() > kLongestOrigin) origin.replace(kLongestOrigin - 5, origin.size(), "...\")");
    return Format("// Layer {}: {}\n", layer, origin);
  }

  void Comment(size_t layer) { source_.invoke.append(indent_, ' ') += Heading(layer); }

  // Layers with equal parameters share them.
  std::string Parameters(size_t layer) {
    const KernelSource& kernel = firmware_.kernels[layer];
    const auto [entry, added] =
        parameters_.try_emplace(kernel.type + kernel.initializer, Format("kLayer{}", layer));
    if (!added) return entry->second;
    source_.headers.insert(kernel.headers.begin(), kernel.headers.end());
    source_.parameters += '\n' + Heading(layer) +
                          Wrapped(Format("constexpr {} {} =", kernel.type, entry->second), 0) +
                          Wrapped(kernel.initializer + ';', 4);
    return entry->second;
  }

  void Finish(size_t layer) {
    if (with_hook_) Statement(Format("hook({});", layer));
  }

  void PrintWhole(size_t layer) {
    const graph::Node& node = graph_.nodes[layer];
    Comment(layer);
    if (const auto* copy = node.As<portable::Copy>(); copy != nullptr && copy->rank == 0) {
      const std::string from = Address(node.operands[0], layer);
      Statement(Format("memcpy({}, {}, {});", Address(node.operands[1], layer), from,
                       int64_t{copy->run} * copy->element_size));
    } else {
      const std::string parameters = Parameters(layer);
      const size_t status = MayEndRun(node) ? 0 : layer;
      Statement(Format("if (!Call({}{})) return {};", parameters, Operands(layer), status));
    }
    Finish(layer);
  }

  void PrintControl(size_t layer, graph::Control::Kind kind) {
    using enum graph::Control::Kind;
    const auto condition = [&] {
      return Format("*({})", Address(graph_.nodes[layer].operands[0], layer));
    };
    if (kind == kRoutine) {
      Statement(Format("if (position == {}) {{", kit_calls_.back().routines++));
    } else if (kind == kEndRoutine || kind == kElse || kind == kEndIf || kind == kEndLoop) {
      indent_ -= 2;
      Statement(kind == kElse ? "} else {" : "}");
    } else if (kind == kBreakUnless) {
      Statement(Format("if ({} == 0) break;", condition()));
    } else {
      Comment(layer);
      Statement(kind == kIf ? Format("if ({} != 0) {{", condition()) : "for (;;) {");
    }
    if (kind == kIf || kind == kElse || kind == kLoop || kind == kRoutine) indent_ += 2;
    if (kind == kEndRoutine) EndKitCallIfComplete();
  }

  // The subgraphs that the kernel calls follow its node, and become the body of a lambda.
  void BeginKitCall(size_t layer) {
    const graph::Node& node = graph_.nodes[layer];
    const ops::KernelOp& op = *AsKitKernel(node);
    std::string operands;
    for (size_t i = 0; i + 1 < node.operands.size(); ++i) {
      const std::string address = Address(node.operands[i], layer);
      const bool aligned = i >= op.record().tensors.size() && node.operands[i].present();
      operands += (i == 0 ? "" : ", ") + (aligned ? Format("KitAligned({})", address) : address);
    }
    Comment(layer);
    Statement(Format("const void* const operands{}[] = {{{}}};", layer, operands));
    kit_calls_.push_back({layer});
    if (!op.routines().empty()) {
      Statement(Format("const auto subgraphs{} = [&](int32_t position) -> int32_t {{", layer));
      indent_ += 2;
    }
    EndKitCallIfComplete();
  }

  void EndKitCallIfComplete() {
    const auto [layer, routines] = kit_calls_.back();
    const graph::Node& node = graph_.nodes[layer];
    if (routines < AsKitKernel(node)->routines().size()) return;
    kit_calls_.pop_back();
    std::string call = Format("Run(operands{})", layer);
    if (routines > 0) {
      Statement("return 0;");
      indent_ -= 2;
      Statement("};");
      call = Format("RunWith(operands{0}, subgraphs{0})", layer);
    }
    Statement(Format("if (!KitLayer::At({}).{}) return {};", Address(node.operands.back(), layer),
                     call, layer));
    Finish(layer);
  }

  void PrintKitLife(const KitResident& resident) {
    const ops::KernelRecord& record = AsKitKernel(graph_.nodes[resident.layer])->record();
    const std::string bounds = Format("kBounds{}", resident.layer);
    const std::string memory = AddressIn(firmware_, resident.memory);
    source_.headers.insert("kernels/firmware/kit.h");
    source_.parameters +=
        '\n' + Heading(resident.layer) + PrintKitBounds(record, bounds, source_.constants);
    source_.start += Format(
        "  if (!KitLayer::Create({}, {}, {}, {},\n      {}, {}, context)) return {};\n", memory,
        StringLiteral(record.registration.kernel->name), bounds, record.PersistentBytes(0),
        AddressIn(firmware_, resident.temporary), record.temporary_bytes, resident.layer);
    source_.reset += Format("  KitLayer::At({}).Reset();\n", memory);
    source_.free += Format("  KitLayer::At({}).Free();\n", memory);
  }

  static std::string Lane(const memory::Image& image, const memory::Schedule& schedule) {
    const auto line = std::ranges::find(schedule.lines, image.buffer, &memory::LineBuffer::buffer);
    const memory::Cursor start = line == schedule.lines.end() ? memory::Cursor() : line->start;
    return Format("{{{}, {}, {}, {}}}", image.row_bytes, image.operand, start.first, start.step);
  }

  void PrintBand(size_t layer, const memory::Cursor& band, const memory::Schedule& schedule) {
    const std::string parameters = Parameters(layer);
    const memory::Layer& rows = firmware_.workload.layers[layer];
    std::string lanes = Lane(*rows.output, schedule);
    for (const memory::Image& input : rows.inputs) lanes += ", " + Lane(input, schedule);
    source_.parameters += Wrapped(Format("constexpr Band kBand{} = {{{}, {}, {}, {{{}}}}};", layer,
                                         rows.rows.output, band.first, band.step, lanes),
                                  0);
    Comment(layer);
    Statement(Format("if (!CallBand({}, kBand{}, tick{})) return {};", parameters, layer,
                     Operands(layer), layer));
    Finish(layer);
  }

  void PrintChain(const memory::Chain& chain, const memory::Schedule& schedule) {
    source_.headers.insert("kernels/firmware/band.h");
    Statement(Format("for (int32_t tick = 0; tick < {}; ++tick) {{", schedule.ticks));
    indent_ += 2;
    for (size_t layer = chain.first; layer <= chain.last; ++layer) {
      PrintBand(layer, schedule.bands[layer - chain.first], schedule);
    }
    for (const memory::LineBuffer& line : schedule.lines) {
      if (line.kept_bytes == 0) continue;
      std::string to = Address({{}, line.buffer}, chain.last);
      std::string from = Address({{}, line.buffer, line.bytes - line.kept_bytes}, chain.last);
      if (line.start.step < 0) std::swap(to, from);
      Statement(Format("Slide({}, {}, {});", to, from, line.kept_bytes));
    }
    if (!schedule.lines.empty()) Finish(chain.last);
    indent_ -= 2;
    Statement("}");
  }

  void PrintReset() {
    for (graph::BufferId id = 0; id < std::ssize(graph_.buffers); ++id) {
      const graph::Buffer& buffer = graph_.buffers[id];
      const bool persists = buffer.storage == graph::Storage::kState ||
                            (buffer.storage == graph::Storage::kOutput && firmware_.may_end_early);
      const auto holds = [&](const KitResident& resident) { return resident.memory.buffer == id; };
      if (!persists || buffer.bytes == 0 || std::ranges::any_of(firmware_.residents, holds)) {
        continue;
      }
      const std::string address = AddressIn(firmware_, {{}, id});
      const std::span<const std::byte> initial = buffer.data.span();
      if (std::ranges::adjacent_find(initial, std::not_equal_to()) == initial.end()) {
        source_.reset += Format("  memset({}, {}, {});\n", address,
                                initial.empty() ? 0 : static_cast<int>(initial[0]), buffer.bytes);
      } else {
        source_.reset += Format("  memcpy({}, {}, {});\n", address,
                                source_.constants.Add(buffer.data, "a reset"), buffer.bytes);
      }
    }
  }

  struct KitCall {
    size_t layer;
    size_t routines = 0;  // Begun so far.
  };

  const Firmware& firmware_;
  const graph::Graph& graph_;
  bool with_hook_;
  LayerSource source_;
  size_t indent_ = 2;
  std::vector<KitCall> kit_calls_;
  std::map<int, std::string> bases_;               // The local variable for each region in use.
  std::map<std::string, std::string> parameters_;  // The name for each definition.
};

}  // namespace

LayerSource PrintLayers(const Firmware& firmware, bool with_hook) {
  return LayerPrinter(firmware, with_hook).Print();
}

std::string AddressIn(const Firmware& firmware, const graph::Value& value) {
  const memory::Place& place = firmware.plan.places[value.buffer];
  return Plus(BaseOf(firmware, place.region), place.offset + value.offset);
}

}  // namespace twite::codegen
