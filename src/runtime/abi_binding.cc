#include "runtime/abi_binding.h"

#include <algorithm>

#include "abi/tensors.h"
#include "base/addresses.h"
#include "base/error.h"
#include "tflite/strings.h"

namespace twite::runtime {
namespace {

std::span<std::byte> Memory(const TfLiteTensor& tensor) {
  return {static_cast<std::byte*>(tensor.data.data), tensor.bytes};
}

bool IsText(const Port& port) { return port.info().element == DataType::kString; }

}  // namespace

AbiBinding::AbiBinding(Session& session, const std::vector<int>& inputs,
                       const std::vector<int>& outputs)
    : session_(session) {
  for (const int tensor : inputs) inputs_.push_back({tensor});
  for (const int tensor : outputs) outputs_.push_back({tensor});
}

void AbiBinding::Release() {
  placed_ = false;
  session_.Unbind();
}

// What to bind the port to; nothing if its own memory is the place.
std::span<std::byte> AbiBinding::Link::Choose(const Port& port, const TfLiteTensor& from,
                                              bool must_stage) {
  port.RequireSize(from.bytes);
  if (from.bytes == 0) return {};
  if (data == nullptr) Fail(StatusCode::kInvalidArgument, "{} has no memory", port.Describe());
  staged = must_stage || !IsAligned(data, port.about().alignment());
  if (!staged) return data == port.memory().data() ? std::span<std::byte>() : Memory(from);
  if (staging.size() != from.bytes) staging = AlignedBytes(from.bytes);
  return staging.span();
}

bool AbiBinding::OverlapsOutput(std::span<const std::byte> memory) const {
  return std::ranges::any_of(
      session_.outputs(), [&](const Port& output) { return ShareMemory(memory, output.memory()); });
}

void AbiBinding::Place(const TfLiteTensor* tensors) {
  Release();
  for (int i = 0; Link & link : outputs_) {
    const int position = i++;
    if (link.tensor < 0) continue;
    const Port& port = session_.outputs()[position];
    link.data = Memory(tensors[link.tensor]).data();
    link.staged = false;
    link.delivered = !IsText(port) && session_.HasFixedShape(position);
    if (link.delivered)
      session_.BindOutput(position, link.Choose(port, tensors[link.tensor], false));
  }
  for (int i = 0; Link & link : inputs_) {
    const int position = i++;
    const Port& port = session_.inputs()[position];
    const TfLiteTensor& tensor = tensors[link.tensor];
    link.data = Memory(tensor).data();
    link.staged = false;
    if (IsText(port)) continue;
    session_.BindInput(position, link.Choose(port, tensor, OverlapsOutput(Memory(tensor))));
  }
  placed_ = true;
}

void AbiBinding::Load(const TfLiteTensor* tensors) {
  bool moved = !placed_;
  for (const Link& link : inputs_) moved |= link.data != tensors[link.tensor].data.data;
  for (const Link& link : outputs_)
    moved |= link.delivered && link.data != tensors[link.tensor].data.data;
  if (moved) Place(tensors);

  for (int i = 0; i < std::ssize(inputs_); ++i) {
    const Link& link = inputs_[i];
    const Port& port = session_.inputs()[i];
    if (link.staged) std::copy_n(link.data, link.staging.size(), link.staging.data());
    if (!IsText(port) || port.info().count() == 0) continue;
    if (link.data == nullptr)
      Fail(StatusCode::kInvalidArgument, "{} has no strings yet", port.Describe());
    session_.SetStrings(
        i, tflite::DecodeStrings(Memory(tensors[link.tensor]), StatusCode::kInvalidArgument));
  }
}

void AbiBinding::Store(const TfLiteTensor* tensors) const {
  for (const Link& link : outputs_) {
    if (link.staged)
      std::copy_n(link.staging.data(), link.staging.size(), Memory(tensors[link.tensor]).data());
  }
}

bool AbiBinding::Borrows() const {
  return std::ranges::any_of(session_.inputs(), &Port::bound) ||
         std::ranges::any_of(session_.outputs(), &Port::bound);
}

void StoreStrings(Session& session, const TensorView& view, TfLiteTensor& tensor) {
  const SharedBytes encoded = tflite::EncodeStrings(session.state()->strings().Read(view));
  if (tensor.allocation_type != kTfLiteDynamic) {
    Fail(StatusCode::kInvalidArgument, "tensor \"{}\" holds strings, so it must be kTfLiteDynamic",
         view.info->name);
  }
  abi::SetData(tensor, encoded.span());
}

}  // namespace twite::runtime
