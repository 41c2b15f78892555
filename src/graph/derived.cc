#include "graph/derived.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "base/os.h"
#include "graph/derived_store.h"

namespace twite::graph {

struct Derivation : std::enable_shared_from_this<Derivation> {
  Digest digest;
  size_t size = 0;
  int depth = 0;
  Filler fill;  // Empty for a stored constant.
  SharedBytes bytes;
  bool made = false;
  bool needed = false;  // Whether it was read outside any maker. It then stays made.
  int times_made = 0;
};

namespace {

// Making is recursive, so a longer chain is made as it grows.
constexpr int kMaxDepth = 16;
// A step towards other results is dropped after use, which keeps its memory in cache for the next
// one. One that is wanted more often than this is kept, so that time stays linear.
constexpr int kMaxTimesMade = 5;

struct Workshop {
  DerivedStore* store = nullptr;
  int makers = 0;                                  // In progress.
  std::vector<std::shared_ptr<Derivation>> steps;  // Made for them.

  bool remembers() const { return store != nullptr && store->remembers(); }
};

Workshop& ThisThread() {
  thread_local Workshop workshop;
  return workshop;
}

class MakerScope {
 public:
  MakerScope() { ++workshop_.makers; }
  MakerScope(const MakerScope&) = delete;
  MakerScope& operator=(const MakerScope&) = delete;

  ~MakerScope() {
    if (--workshop_.makers > 0) return;
    for (const std::shared_ptr<Derivation>& step : workshop_.steps) {
      step->made = false;
      if (step->fill) {
        step->bytes = {};
      } else if (workshop_.store != nullptr) {
        workshop_.store->Close(step->bytes.span());
      }
    }
    workshop_.steps.clear();
  }

 private:
  Workshop& workshop_ = ThisThread();
};

// `make` gives a Derived. It is not called if the store has the result.
template <typename Make>
Derived Obtain(const Digest& digest, size_t size, const Make& make) {
  Workshop& workshop = ThisThread();
  const bool needed = workshop.makers == 0;
  if (workshop.remembers()) {
    if (std::optional<Derived> found = workshop.store->Find(digest, needed)) {
      RequireOfNotes(found->bytes.size() == size);
      return *std::move(found);
    }
  }
  Derived result;
  {
    const MakerScope scope;
    result = make();
  }
  if (needed && workshop.remembers()) workshop.store->Keep(digest, result);
  return result;
}

SharedBytes Fill(size_t size, const Filler& fill) {
  AlignedBytes bytes(size);
  if (ThisThread().makers == 1) Prefault(bytes.span());  // A step mostly reuses the last one's.
  fill(bytes.data());
  return std::move(bytes).Freeze();
}

}  // namespace

LazyBytes LazyBytes::Slice(size_t offset, size_t size) const {
  if (!derivation_) return ready_.Part({ready_.data() + offset, size});
  LazyBytes slice(derivation_, size);
  slice.offset_ = offset_ + offset;
  return slice;
}

const SharedBytes& LazyBytes::Made() const {
  Derivation& it = *derivation_;
  if (it.needed) return it.bytes;
  Workshop& workshop = ThisThread();
  const bool needed = workshop.makers == 0;
  if (it.made && !needed) return it.bytes;
  if (it.fill) {
    it.bytes = Obtain(it.digest, it.size, [&] {
                 return Derived{it.made ? it.bytes : Fill(it.size, it.fill)};
               }).bytes;
  } else if (workshop.store != nullptr) {
    workshop.store->Open(it.bytes.span());
  }
  it.made = true;
  if (needed) {
    it.needed = true;
    it.depth = 0;
    it.fill = nullptr;
  } else if (++it.times_made < kMaxTimesMade) {
    workshop.steps.push_back(it.shared_from_this());
  }
  return it.bytes;
}

void Recipe::Begin(std::string_view name) {
  wanted_ = ThisThread().remembers();
  if (!wanted_) return;
  text_.reserve(512);
  Append(std::as_bytes(std::span(name)));
}

void Recipe::Unsigned(uint64_t value) {
  text_.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void Recipe::Real(double value, bool /*is_float*/) { Unsigned(std::bit_cast<uint64_t>(value)); }

void Recipe::Append(std::span<const std::byte> bytes) {
  const Digest digest = DigestOf(bytes);
  Add(digest.low, digest.high);
}

void Recipe::AddPart(const LazyBytes& bytes) {
  input_bytes_ += bytes.size();
  const Derivation* derivation = bytes.derivation_.get();
  if (derivation != nullptr) depth_ = std::max(depth_, derivation->depth);
  if (!wanted_) return;
  if (derivation == nullptr) {
    Append(bytes.span());
  } else {
    Add(derivation->digest.low, derivation->digest.high);
  }
  Add(bytes.offset_, bytes.size_);
}

void Recipe::AddPart(const Op& op) {
  if (!wanted_) return;
  const std::type_info* kernel = op.Reflect(*this);
  if (kernel == nullptr) Unsupported("{} cannot be part of a recipe", op.name());
  Append(std::as_bytes(std::span(std::string_view(kernel->name()))));
}

void Recipe::AddPart(const std::vector<int32_t>& numbers) {
  if (wanted_) Append(std::as_bytes(std::span(numbers)));
}

Digest Recipe::digest(size_t size) const {
  if (!wanted_) return {};
  Digest digest = DigestOf(std::as_bytes(std::span(text_)));
  digest.high += size;
  return digest;
}

SharedBytes Derive(const Recipe& recipe, size_t size, const Filler& fill, Notes* notes) {
  Derived result = Obtain(recipe.digest(size), size, [&] {
    Derived made = {Fill(size, fill)};
    if (notes != nullptr) made.notes = std::move(*notes);
    return made;
  });
  if (notes != nullptr) *notes = std::move(result.notes);
  return std::move(result.bytes);
}

LazyBytes Defer(const Recipe& recipe, size_t size, Filler fill) {
  if (size + recipe.input_bytes() < kLargeConstantBytes) return Fill(size, fill);
  const auto derivation = std::make_shared<Derivation>();
  derivation->digest = recipe.digest(size);
  derivation->size = size;
  derivation->depth = recipe.depth() + 1;
  derivation->fill = std::move(fill);
  LazyBytes bytes(derivation, size);
  if (derivation->depth >= kMaxDepth) bytes.data();
  return bytes;
}

Notes Analyze(const Recipe& recipe, NoteBounds bounds, const std::function<Notes()>& analyze) {
  Notes notes = Obtain(recipe.digest(0), 0, [&] { return Derived{{}, analyze()}; }).notes;
  RequireOfNotes(notes.size() == bounds.count && std::ranges::all_of(notes, [&](int32_t note) {
                   return note >= bounds.min && note <= bounds.max;
                 }));
  return notes;
}

void RequireOfNotes(bool condition) {
  Require(condition, "a precompiled result does not fit the layer that it is for");
}

LazyBytes Stored(const SharedBytes& bytes) {
  const Workshop& workshop = ThisThread();
  if (workshop.store == nullptr || bytes.size() < kLargeConstantBytes) return bytes;
  const auto derivation = std::make_shared<Derivation>();
  if (workshop.remembers()) derivation->digest = workshop.store->Identify(bytes.span());
  derivation->size = bytes.size();
  derivation->bytes = bytes;
  return {derivation, bytes.size()};
}

DerivationScope::DerivationScope(DerivedStore* store)
    : outer_(std::exchange(ThisThread().store, store)) {}

DerivationScope::~DerivationScope() { ThisThread().store = outer_; }

}  // namespace twite::graph
