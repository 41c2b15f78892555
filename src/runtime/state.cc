#include "runtime/state.h"

#include <algorithm>

#include "base/error.h"
#include "graph/string_user.h"
#include "tflite/printable.h"

namespace twite::runtime {

void StateStore::Entry::Reset() {
  const size_t given = std::min(initial.size(), memory.size());
  std::copy_n(initial.data(), given, memory.data());
  std::ranges::fill(memory.span().subspan(given), std::byte{0});
}

std::byte* StateStore::Attach(const graph::Buffer& buffer, int subgraph, bool reading) {
  Entry& entry = entries_[buffer.name];
  const bool is_new = entry.memory.data() == nullptr;
  const bool resized = !is_new && entry.memory.size() != buffer.bytes;
  if (resized && reading && entry.sized_by != subgraph) {
    Unsupported("the variable \"{}\" holds {}, but this signature reads it as {}",
                tflite::Printable(buffer.name), entry.info, *buffer.type);
  }
  if (is_new || resized) {
    entry.memory = AlignedBytes(buffer.bytes);
    entry.info = {*buffer.type, buffer.name, -1, buffer.type->shape};
    entry.sized_by = subgraph;
    epoch_ += resized ? 1 : 0;
  }
  // A signature without the initialiser may have come first.
  if (is_new || resized || (entry.initial.empty() && !buffer.data.empty())) {
    entry.initial = buffer.data;
    entry.Reset();
  }
  return entry.memory.data();
}

std::shared_ptr<graph::Resident> StateStore::Attach(const graph::ResidentOp& op) {
  std::erase_if(residents_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<graph::Resident>& known = residents_[op.identity()];
  std::shared_ptr<graph::Resident> resident = known.lock();
  if (!resident) known = resident = op.MakeResident();
  if (auto* user = dynamic_cast<graph::StringUser*>(resident.get())) user->pool = &strings_.pool();
  return resident;
}

std::vector<TensorView> StateStore::Views() {
  std::vector<TensorView> views;
  for (auto& [name, entry] : entries_) {
    if (entry.memory.data() != nullptr) views.push_back({&entry.info, entry.memory.span()});
  }
  return views;
}

void StateStore::Reset() {
  for (auto& [name, entry] : entries_) entry.Reset();
  for (auto& [identity, known] : residents_) {
    if (const auto resident = known.lock()) resident->Reset();
  }
}

void StateStore::RequireComplete() const {
  for (const auto& [name, entry] : entries_) {
    if (entry.info.element == DataType::kString) {
      Unsupported("the variable \"{}\" holds strings, which cannot be saved or restored",
                  tflite::Printable(name));
    }
  }
  for (const auto& [identity, known] : residents_) {
    if (const auto resident = known.lock(); resident && resident->remembers()) {
      Unsupported(
          "{} may keep state in memory of its own, which cannot be saved or restored; a custom "
          "kernel should use RequestState, and a delegate must be left out",
          identity.substr(0, identity.find('\n')));
    }
  }
}

}  // namespace twite::runtime
