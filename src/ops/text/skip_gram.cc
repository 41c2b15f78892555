// SKIP_GRAM, the one operator that makes new strings. It runs on the host only, and allocates.
#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "graph/string_user.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

using portable::Fault;

// Skips make the number of grams exponential in their length.
constexpr int32_t kMaxWordsPerGram = 64;
constexpr int32_t kMaxPrefixes = 1 << 22;

std::vector<std::string_view> Words(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  std::vector<std::string_view> words;
  for (size_t begin = text.find_first_not_of(kSpace); begin != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_of(kSpace, begin), text.size());
    words.push_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(kSpace, end);
  }
  return words;
}

// Visits each gram after those that extend it.
struct GramWalk {
  const tflite::SkipGramOptions& options;
  std::vector<std::string_view> words;
  StringPool* pool;  // Null if the grams are only counted.
  std::span<int32_t> output;
  std::string gram;
  int32_t count = 0;
  int32_t prefixes = 0;

  // Goes through the words from `first` up to `end` as word number `position` of a gram.
  void Extend(int32_t position, size_t first, size_t end) {
    const size_t length = gram.size();
    for (size_t word = first; word < std::min(end, words.size()); ++word) {
      if (++prefixes > kMaxPrefixes) return;
      if (pool != nullptr) gram.append(position > 1 ? " " : "").append(words[word]);
      const bool whole = position == options.ngram_size;
      if (!whole) Extend(position + 1, word + 1, word + 2 + options.max_skip_size);
      if (whole || options.include_all_ngrams) {
        if (count < std::ssize(output)) output[count] = pool->Add(gram);
        ++count;
      }
      gram.resize(length);
    }
  }
};

// Writes the grams of a string, if their number is given, and otherwise that number.
class SkipGram final : public graph::ResidentOp {
 public:
  SkipGram(tflite::SkipGramOptions options, std::optional<int32_t> count)
      : options_(options), count_(count) {}

  Fault Run(void* const* operands, graph::RunContext& /*context*/) const override {
    auto& user = static_cast<graph::StringUser&>(*static_cast<graph::Resident*>(operands[2]));
    const int32_t handle = *static_cast<const int32_t*>(operands[0]);
    auto* output = static_cast<int32_t*>(operands[1]);
    const std::optional<std::string_view> text = user.pool->Text(handle);
    user.reason = text ? "the text has too many grams" : "the input holds raw bytes, not a string";
    if (!text) return {Fault::kKernelFailed, 1};
    GramWalk walk = {options_, Words(*text), count_ ? user.pool : nullptr,
                     std::span(output, count_.value_or(0))};
    if (std::ssize(walk.words) >= options_.ngram_size) walk.Extend(1, 0, walk.words.size());
    if (walk.prefixes > kMaxPrefixes) return {Fault::kKernelFailed, 1};
    if (!count_) *output = walk.count;
    return {};
  }

  std::string name() const override { return count_ ? "SkipGram" : "CountSkipGrams"; }
  const std::string& identity() const override { return identity_; }
  std::shared_ptr<graph::Resident> MakeResident() const override {
    return std::make_shared<graph::StringUser>();
  }

 private:
  std::string identity_ = "SKIP_GRAM";
  tflite::SkipGramOptions options_;
  std::optional<int32_t> count_;
};

void LowerSkipGram(const Context& context) {
  graph::Builder& builder = context.builder();
  const auto options = context.options<tflite::SkipGramOptions>();
  Require(options.ngram_size >= 1 && options.ngram_size <= kMaxWordsPerGram &&
              options.max_skip_size >= 0,
          "grams have {} words and skip {}; they need from 1 to {} words, and no negative skip",
          options.ngram_size, options.max_skip_size, kMaxWordsPerGram);
  const Value text = context.Input(0);
  Require(text.count() > 0, "the input {} holds no string", text.shape);
  const Value counted = builder.Temporary({kInt32, {}});
  builder.Add(std::make_shared<SkipGram>(options, std::nullopt),
              {graph::Reading(text), graph::Writing(counted)});
  const int32_t count = *reinterpret_cast<const int32_t*>(context.Known(counted).data());
  const Value grams = builder.Temporary({kString, {count}});
  builder.Add(std::make_shared<SkipGram>(options, count),
              {graph::Reading(text), graph::Writing(grams)});
  context.SetOutput(0, grams);
}

}  // namespace

Definitions SkipGramOperators() {
  static constexpr Definition kDefinitions[] = {{Builtin::SKIP_GRAM, LowerSkipGram, {kString}}};
  return kDefinitions;
}

}  // namespace twite::ops
