#include "ops/kit/kernel_op.h"

#include <algorithm>
#include <string_view>

#include "base/error.h"
#include "base/margin.h"
#include "base/text.h"
#include "graph/control.h"

namespace twite::ops {
namespace {

using portable::KitPool;

// A base, so that it is made before the node that points into it.
struct NodeMemory {
  explicit NodeMemory(std::shared_ptr<const KernelRecord> given)
      : record(std::move(given)),
        bounds(record->Bounds()),
        tensors(record->tensors.size()),
        persistent(record->PersistentBytes(kMarginBytes) + kMarginBytes),
        temporary(record->temporary_bytes) {
    FillMargin(persistent.span());
  }

  std::shared_ptr<const KernelRecord> record;
  portable::KitBounds bounds;
  std::vector<kit::Tensor> tensors;
  AlignedBytes persistent;
  AlignedBytes temporary;
};

class KernelResident final : public graph::Resident, private NodeMemory, public portable::KitNode {
 public:
  explicit KernelResident(std::shared_ptr<const KernelRecord> given)
      : NodeMemory(std::move(given)),
        KitNode(*record->registration.kernel, record->registration.external_context, bounds,
                tensors.data(),
                {persistent.as<uint8_t>(), persistent.size() - kMarginBytes, kMarginBytes},
                {temporary.as<uint8_t>(), temporary.size()}) {}
  ~KernelResident() override { Free(); }

  bool remembers() const override { return record->registration.kernel->reset != nullptr; }
  void Reset() override { KitNode::Reset(); }
  std::span<std::byte> memory() override { return persistent.span(); }
  const char* failure() const override { return KitNode::failure(); }

  bool intact() const override {
    size_t end = 0;  // Of the last block.
    for (const size_t bytes : record->persistent_blocks) {
      const size_t begin = KitPool::Rounded(end) + kMarginBytes;
      if (!IsUntouched(persistent.span().subspan(end, begin - end))) return false;
      end = begin + bytes;
    }
    return IsUntouched(persistent.span().subspan(end));
  }
};

size_t Hash(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()(AsText(bytes));
}

}  // namespace

void KernelRecord::AddTensor(const TensorType& type) {
  const TensorType& kept = types.emplace_back(type);
  kit::Tensor tensor = {.type = kept.element,
                        .rank = kept.rank(),
                        .scale_count = static_cast<int32_t>(kept.quantization.scales.size()),
                        .quantized_axis = kept.quantization.axis,
                        .scales = kept.quantization.scales.data(),
                        .zero_points = kept.quantization.zero_points.data()};
  std::ranges::copy(kept.shape, tensor.dims);
  tensors.push_back(tensor);
}

portable::KitBounds KernelRecord::Bounds() const {
  return {.input_count = input_count,
          .output_count = output_count,
          .tensor_count = static_cast<int32_t>(tensors.size()),
          .subgraph_count = static_cast<int32_t>(subgraphs.size()),
          .scratch_count = static_cast<int32_t>(scratch_bytes.size()),
          .option_count = static_cast<int32_t>(options.size()),
          .tensors = tensors.data(),
          .subgraphs = subgraphs.data(),
          .scratch_bytes = scratch_bytes.data(),
          .options = options.data(),
          .custom_options = reinterpret_cast<const uint8_t*>(custom_options.data()),
          .custom_options_size = custom_options.size(),
          .state_bytes = state_bytes};
}

size_t KernelRecord::PersistentBytes(size_t margin) const {
  size_t total = 0;
  for (const size_t bytes : persistent_blocks) total += margin + KitPool::Rounded(bytes);
  return total;
}

KernelOp::KernelOp(std::shared_ptr<const KernelRecord> record, const std::string& node)
    : record_(std::move(record)), identity_(Format("{}\n{}", record_->place, node)) {
  for (const TensorType& type : record_->types) identity_ += Format(" {}", type);
  for (const SharedBytes& data : record_->constants) identity_ += Format(" {}", Hash(data.span()));
}

portable::Fault KernelOp::Run(void* const* operands, graph::RunContext& context) const {
  struct Closure {
    const std::vector<int>& routines;
    graph::RunContext& context;
  } closure = {routines_, context};
  const auto call = [](void* given, int32_t position) {
    const auto& [routines, context] = *static_cast<Closure*>(given);
    return context.routines->Call(routines[position], context);
  };
  void* resident = operands[record_->tensors.size() + record_->scratch_bytes.size() + 1];
  return static_cast<KernelResident*>(static_cast<graph::Resident*>(resident))
      ->Invoke(operands, {call, &closure});
}

std::string KernelOp::name() const { return Format("kit {}", record_->registration.kernel->name); }

std::shared_ptr<graph::Resident> KernelOp::MakeResident() const {
  auto resident = std::make_shared<KernelResident>(record_);
  if (resident->Start() != kit::Status::kOk) {
    Fail(StatusCode::kRunFailed, "{}: {}", record_->place, resident->failure());
  }
  return resident;
}

}  // namespace twite::ops
