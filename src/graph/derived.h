// The one way to do work, while compiling, that grows with the size of the weights.
//
// A Recipe names a result by all that it depends on. If a package or a context has that result, the
// work is skipped and the weights are never read. So a site reads weights only inside its maker:
//
//   const LazyBytes weights = graph.Lazy(node.operands[kWeights]);
//   const SharedBytes packed = Derive(Recipe("panels", weights, lanes, depth), size,
//                                     [&](std::byte* out) { Pack(weights.as<float>(), out); });
//
// Three rules keep that right:
// - The recipe has everything that the result depends on. Leave out what it does not depend on,
//   such as the batch and the threads, so that other plans find it too.
// - A pointer that is got from LazyBytes inside a maker is good only until the maker returns.
// - A package is untrusted, so a result may be any bytes of the right size. Kernels only calculate
//   with them: they hold no offsets or counts. Those go in notes, which the site checks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/digest.h"
#include "graph/lazy_bytes.h"
#include "graph/op.h"

namespace twite::graph {

// It takes numbers, structs of them, vectors of integers, LazyBytes and portable operators.
class Recipe final : private FieldSink {
 public:
  template <typename... Parts>
  explicit Recipe(std::string_view name, const Parts&... parts) {
    Begin(name);
    Add(parts...);
  }

  template <typename... Parts>
  Recipe& Add(const Parts&... parts) {
    (AddPart(parts), ...);
    return *this;
  }

  // Whether anything will look at it. If not, a site may skip adding numbers, but not LazyBytes.
  bool wanted() const { return wanted_; }

  Digest digest(size_t size) const;
  size_t input_bytes() const { return input_bytes_; }
  // The longest chain of unmade constants behind it.
  int depth() const { return depth_; }

 private:
  void Begin(std::string_view name);
  void Append(std::span<const std::byte> bytes);

  void AddPart(const LazyBytes& bytes);
  void AddPart(const Op& op);
  void AddPart(const std::vector<int32_t>& numbers);
  template <typename T>
  void AddPart(const T& value) {
    if (wanted_) SendFields(value, *this);
  }

  void Open() override {}
  void Close() override {}
  void Signed(int64_t value) override { Unsigned(value); }
  void Unsigned(uint64_t value) override;
  void Boolean(bool value) override { Unsigned(value ? 1 : 0); }
  void Real(double value, bool is_float) override;
  void Enumerator(const std::type_info& /*type*/, int64_t value) override { Unsigned(value); }

  bool wanted_ = false;
  std::string text_;
  size_t input_bytes_ = 0;
  int depth_ = 0;
};

// Fills memory that is zeroed and padded as AlignedBytes is.
using Filler = std::function<void(std::byte* out)>;

// What a maker found out, and the site needs whether or not the maker ran. Untrusted.
using Notes = std::vector<int32_t>;

// `size` bytes, now. If `fill` sets `*notes`, they come back without it too.
SharedBytes Derive(const Recipe& recipe, size_t size, const Filler& fill, Notes* notes = nullptr);

// The same when they are first read, which may be never; so `fill` captures by value. For weights
// on their way to being packed.
LazyBytes Defer(const Recipe& recipe, size_t size, Filler fill);

// Only notes: exactly `count` of them, each from `min` to `max`.
struct NoteBounds {
  size_t count = 1;
  int32_t min = 0;
  int32_t max = 1;
};
Notes Analyze(const Recipe& recipe, NoteBounds bounds, const std::function<Notes()>& analyze);

// Fails unless `condition` holds of some notes. Compiling then starts again without the package.
void RequireOfNotes(bool condition);

// A constant as the model file has it.
LazyBytes Stored(const SharedBytes& bytes);

}  // namespace twite::graph
