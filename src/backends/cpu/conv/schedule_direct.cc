#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "backends/cpu/conv/schedule.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

using portable::ConvShape;
using portable::Window;

// A band's input and output stay in a 48 KB first-level cache beside a block of weights. When the
// weights are larger than that, bands grow so that each pass over them does more work.
constexpr size_t kSmallBandBytes = 24 << 10;
constexpr size_t kLargeBandBytes = 384 << 10;
// A larger block of float weights is swept in chunks of about this size.
constexpr size_t kChunkBytes = 128 << 10;
// A multiple of every tile's height.
constexpr int32_t kPositionStep = 24;

// The taps of a window that fall inside the image: [first, end).
using TapRange = std::array<int32_t, 2>;

TapRange TapsInside(const Window& window, int32_t place) {
  TapRange range = {0, window.taps};
  while (range[0] < range[1] && window.Source(place, range[0]) < 0) ++range[0];
  while (range[0] < range[1] && window.Source(place, range[1] - 1) >= window.input) --range[1];
  return range;
}

// Whether few places hang over an edge, and each of those still has a tap inside.
bool HasSimpleBorders(const Window& window) {
  const int32_t overhang = window.Span(window.output) - window.input;
  const int32_t after = overhang - window.pad;
  return (overhang / window.stride <= 8 || window.taps <= 8) && window.dilation <= window.input &&
         std::max(window.pad, after) < window.Span(1);
}

class DirectScheduler {
 public:
  explicit DirectScheduler(const ConvProblem& problem)
      : problem_(problem),
        shape_(problem.widening.shape),
        lanewise_(problem.element_size == simd::kWordBytes &&
                  IsDepthwise(problem.widening.original)),
        pixel_bytes_(shape_.input_channels * problem.element_size),
        chunks_(CountChunks()),
        staged_(NeedsStaging()),
        pitch_((staged_ ? columns().Span(columns().output) : shape_.columns.input) * pixel_bytes_) {
  }

  ScheduledConv Schedule() {
    std::vector<int32_t> places = problem_.ways > 1 ? CoverWithWideWords() : CoverWithWords();
    const auto own_words = static_cast<int32_t>(words_.size());
    const bool spelled_out = ZeroPointIsCheaperAsTaps();
    if (spelled_out) {
      const std::vector<Word> once = words_;
      words_.insert(words_.end(), once.begin(), once.end());
    }
    const auto words = static_cast<int32_t>(words_.size());
    const int32_t groups = lanewise_ ? 1 : shape_.groups;
    PackedWeights packed(shape_.output_channels * problem_.ways, words,
                         {*problem_.tiles, problem_.header_rows, lanewise_, groups});
    ConvProgram program = EmptyProgram(problem_);
    program.blocks = packed.blocks();
    for (Block& block : program.blocks) {
      block.first_channel /= problem_.ways;
      block.channels /= problem_.ways;
      const int32_t group = block.first_channel / (shape_.output_channels / groups);
      block.input_offset = (lanewise_ ? block.first_channel : group * shape_.depth()) *
                           problem_.element_size * spread();
    }
    program.chunks = chunks_;
    program.input_sum_factor = spelled_out ? 0 : -problem_.weight_zero_point;
    AddBands(program, packed.size());
    AddSlices(program);

    const int64_t unpacked = int64_t{program.input_sum_factor} * words * simd::kWordBytes;
    graph::Recipe recipe = packed.Recipe("direct");
    recipe.Add(places, problem_.ways, chunks_, spelled_out, lanewise_, problem_.widening.factor,
               columns().stride, shape_.columns.taps);
    auto matrix = [self = std::move(*this), places = std::move(places), own_words, spelled_out] {
      if (self.problem_.ways > 1) return self.LayOutWideWords(places);
      WeightMatrix own = self.LayOutWeights(places, own_words);
      return spelled_out ? self.WithZeroPointTaps(own) : std::move(own);
    };
    return {std::move(program),
            std::move(packed),
            std::move(recipe),
            std::move(matrix),
            words,
            unpacked};
  }

 private:
  struct Word {
    int32_t offset;
    int32_t row_tap;
    int32_t column_tap;
  };

  // A widened depthwise window does not span the further pixels that its lanes read.
  const Window& columns() const { return problem_.widening.original.columns; }

  // How many bytes the tiles read for each of the image's.
  int32_t spread() const { return problem_.widens ? 2 : 1; }

  int32_t CountChunks() const {
    const simd::TileFunctions& tiles = *problem_.tiles;
    if (problem_.element_size == 1 || problem_.ways > 1 || shape_.groups > 1 ||
        !problem_.can_resume || shape_.output_channels % tiles.lanes != 0) {
      return 1;
    }
    const size_t block_bytes = static_cast<size_t>(shape_.filter_size()) * simd::kWordBytes *
                               std::min(shape_.output_channels, tiles.max_vectors * tiles.lanes);
    const auto least = static_cast<int32_t>(DivideRoundingUp(block_bytes, kChunkBytes));
    for (int32_t chunks = least; chunks <= 2 * least; ++chunks) {
      if (shape_.depth() % chunks == 0) return chunks;
    }
    return 1;
  }

  // Floats skip the taps that fall on padding, as long as that makes few enough kinds of border.
  // Integers cannot: their padding is not zero, and a word may hold several pixels.
  bool NeedsStaging() const {
    const bool padded = IsPadded(shape_.rows) || IsPadded(columns());
    if (problem_.element_size == 1) {
      return padded || problem_.widens || problem_.input_flip != 0 ||
             shape_.depth() % simd::kWordBytes != 0;
    }
    if (lanewise_ && shape_.output_channels % problem_.tiles->lanes != 0 &&
        !problem_.input_has_slack) {
      return true;
    }
    return padded &&
           ((lanewise_ && problem_.widening.factor > 1) || shape_.depth() % problem_.ways != 0 ||
            !HasSimpleBorders(shape_.rows) || !HasSimpleBorders(shape_.columns));
  }

  // Covers the filter's elements with words, and returns the byte of a matrix row that each takes.
  std::vector<int32_t> CoverWithWords() {
    const int32_t depth_bytes = shape_.depth() / chunks_ * problem_.element_size;
    const int32_t step = depth_bytes % simd::kWordBytes == 0 ? simd::kWordBytes : 1;
    std::vector<int32_t> places;
    for (int32_t y = 0; y < shape_.rows.taps; ++y) {
      for (int32_t x = 0; x < shape_.columns.taps; ++x) {
        const int32_t pixel =
            y * shape_.rows.dilation * pitch_ + x * shape_.columns.dilation * pixel_bytes_;
        for (int32_t offset = pixel; offset < pixel + depth_bytes; offset += step) {
          if (step > 1 || words_.empty() || offset >= words_.back().offset + simd::kWordBytes) {
            words_.push_back({offset, y, x});
          }
          const auto word = static_cast<int32_t>(words_.size() - 1);
          if (offset == pixel)
            places.push_back(word * simd::kWordBytes + offset - words_.back().offset);
        }
      }
    }
    const auto chunk_words = static_cast<int32_t>(words_.size());
    for (int32_t index = chunk_words; index < chunks_ * chunk_words; ++index) {
      words_.push_back(words_[index - chunk_words]);
      words_.back().offset += depth_bytes;
    }
    return places;
  }

  // For split tiles. Returns the element of the filter at which each word starts. The last word of
  // a run steps back to end with it, so that no word reads outside the window.
  std::vector<int32_t> CoverWithWideWords() {
    const int32_t ways = problem_.ways;
    const int32_t depth = shape_.depth();
    const int32_t run = depth % ways == 0 ? depth : UnbrokenRun(shape_);
    std::vector<int32_t> starts;
    for (int32_t first = 0; first < shape_.filter_size(); first += run) {
      const int32_t y = first / depth / shape_.columns.taps;
      const int32_t x = first / depth % shape_.columns.taps;
      const int32_t pixel =
          y * shape_.rows.dilation * pitch_ + x * shape_.columns.dilation * pixel_bytes_;
      for (int32_t done = 0; done < run; done += ways) {
        const int32_t start = std::min(done, run - ways);
        words_.push_back({pixel + start * simd::kWordBytes, y, x});
        starts.push_back(first + start);
      }
    }
    return starts;
  }

  // Two words that overlap take half of the weight each; a zero would turn an infinity into NaN.
  WeightMatrix LayOutWideWords(const std::vector<int32_t>& starts) const {
    const int32_t ways = problem_.ways;
    std::vector<float> covers(shape_.filter_size());
    for (const int32_t start : starts) {
      for (int32_t way = 0; way < ways; ++way) ++covers[start + way];
    }
    auto matrix = WeightMatrix::Filled(shape_.output_channels * ways,
                                       static_cast<int32_t>(starts.size()), {});
    for (int32_t lane = 0; lane < matrix.channels; ++lane) {
      const float* filter = problem_.weights.as<float>().data() + lane / ways * covers.size();
      auto* row = reinterpret_cast<float*>(matrix.mutable_row(lane));
      for (const int32_t start : starts) {
        *row++ = filter[start + lane % ways] / covers[start + lane % ways];
      }
    }
    return matrix;
  }

  WeightMatrix LayOutWeights(const std::vector<int32_t>& places, int32_t words) const {
    const std::byte* const weights = problem_.weights.data();
    const ConvShape& original = problem_.widening.original;
    const size_t depth_bytes =
        static_cast<size_t>(shape_.depth() / chunks_) * problem_.element_size;
    if (problem_.widening.factor == 1 && depth_bytes % simd::kWordBytes == 0 &&
        (chunks_ == 1 || places.size() == 1)) {
      return {weights, shape_.output_channels, words};
    }
    auto matrix = WeightMatrix::Filled(shape_.output_channels, words,
                                       static_cast<std::byte>(problem_.weight_zero_point));
    for (int32_t channel = 0; channel < shape_.output_channels; ++channel) {
      const int32_t pixel = channel / original.output_channels;
      const int32_t shift = lanewise_ ? 0 : pixel * original.columns.stride;
      const std::byte* from = weights + static_cast<size_t>(channel % original.output_channels) *
                                            original.filter_size() * problem_.element_size;
      for (int32_t y = 0; y < original.rows.taps; ++y) {
        for (int32_t x = 0; x < original.columns.taps; ++x) {
          std::byte* to = matrix.mutable_row(channel) + places[y * shape_.columns.taps + x + shift];
          for (int32_t chunk = 0; chunk < chunks_; ++chunk, from += depth_bytes) {
            std::memcpy(to + chunk * matrix.row_bytes() / chunks_, from, depth_bytes);
          }
        }
      }
    }
    return matrix;
  }

  // A weight zero point z adds -z times the sum of the inputs. Summing them costs each position
  // about as much as 16 multiplies, so a small filter instead covers its input again with weights
  // of -z.
  bool ZeroPointIsCheaperAsTaps() const {
    const int64_t vectors =
        DivideRoundingUp(shape_.output_channels / shape_.groups, problem_.tiles->lanes);
    return problem_.weight_zero_point != 0 && problem_.weight_zero_point != INT8_MIN &&
           std::ssize(words_) * vectors <= 12 + 4 * shape_.rows.taps;
  }

  WeightMatrix WithZeroPointTaps(const WeightMatrix& matrix) const {
    auto doubled = WeightMatrix::Filled(matrix.channels, 2 * matrix.words,
                                        static_cast<std::byte>(-problem_.weight_zero_point));
    for (int32_t channel = 0; channel < matrix.channels; ++channel) {
      std::memcpy(doubled.mutable_row(channel), matrix.row(channel), matrix.row_bytes());
    }
    return doubled;
  }

  // Neighbouring places that have the same taps, counted from the first that was asked for.
  struct Stretch {
    TapRange taps;
    int32_t first;
    int32_t end;
  };

  std::vector<Stretch> Stretches(const Window& window, int32_t first, int32_t count) const {
    if (staged_ || !IsPadded(window)) return {{{0, window.taps}, 0, count}};
    std::vector<Stretch> stretches;
    for (int32_t place = 0; place < count; ++place) {
      const TapRange taps = TapsInside(window, first + place);
      if (place == 0 || taps != stretches.back().taps) stretches.push_back({taps, place});
      stretches.back().end = place + 1;
    }
    return stretches;
  }

  std::vector<simd::Position> Positions(const Stretch& down, const Stretch& across) const {
    const int32_t origin = staged_ ? 0 : -shape_.columns.pad * pixel_bytes_;
    const int32_t output_bytes = shape_.output_channels * problem_.element_size;
    std::vector<simd::Position> positions(static_cast<size_t>(down.end - down.first) *
                                          (across.end - across.first));
    simd::Position* position = positions.data();
    for (int32_t y = down.first; y < down.end; ++y) {
      for (int32_t x = across.first; x < across.end; ++x) {
        *position++ = {
            origin + (y * shape_.rows.stride * pitch_ + x * shape_.columns.stride * pixel_bytes_) *
                         spread(),
            (y * shape_.columns.output + x) * output_bytes};
      }
    }
    return positions;
  }

  BandPattern MakePattern(int32_t first_row, int32_t rows) const {
    BandPattern pattern = {.staged_rows = shape_.rows.Span(rows)};
    const std::vector<Stretch> columns = Stretches(shape_.columns, 0, shape_.columns.output);
    for (const Stretch& down : Stretches(shape_.rows, first_row, rows)) {
      for (const Stretch& across : columns) {
        pattern.sweeps.push_back({Positions(down, across), TapsWithin({down.taps, across.taps})});
      }
    }
    // Each chunk has the taps of the first, further on.
    const size_t kinds = pattern.sweeps.size();
    for (size_t index = kinds; index < kinds * chunks_; ++index) {
      TileSweep next = pattern.sweeps[index - kinds];
      ++next.chunk;
      for (simd::Tap& tap : next.taps) {
        tap.input += pixel_bytes_ / chunks_;
        tap.word += static_cast<int32_t>(words_.size()) / chunks_;
      }
      pattern.sweeps.push_back(std::move(next));
    }
    return pattern;
  }

  std::vector<simd::Tap> TapsWithin(const std::array<TapRange, 2>& ranges) const {
    const auto within = [](int32_t tap, TapRange range) {
      return tap >= range[0] && tap < range[1];
    };
    std::vector<simd::Tap> taps;

    for (int32_t index = 0; index < std::ssize(words_) / chunks_; ++index) {
      const Word& word = words_[index];
      if (!within(word.row_tap, ranges[0]) || !within(word.column_tap, ranges[1])) continue;
      if (!lanewise_ && !taps.empty() && index == taps.back().word + taps.back().count &&
          word.offset == taps.back().input + taps.back().count * problem_.ways * simd::kWordBytes) {
        ++taps.back().count;
      } else {
        taps.push_back({word.offset, index});
      }
    }
    for (simd::Tap& tap : taps) tap.input *= spread();
    return taps;
  }

  int32_t RowStep() const {
    return shape_.columns.output == 1 && shape_.rows.output > kPositionStep ? kPositionStep : 1;
  }

  int32_t ChooseBandHeight(size_t weight_bytes, size_t output_pitch, size_t blocks) const {
    const Window& rows = shape_.rows;
    size_t budget = std::clamp(2 * weight_bytes, kSmallBandBytes, kLargeBandBytes);
    // With one block nothing is read twice, and tall bands make whole tiles of the border columns.
    if (blocks == 1 && !staged_) budget = std::max(budget, 8 * kSmallBandBytes);
    const size_t row_bytes = static_cast<size_t>(rows.stride) * pitch_ * spread() + output_pitch;
    const int32_t limit = std::max(static_cast<int32_t>(budget / row_bytes),
                                   std::min(rows.Span(1) / rows.stride, rows.output));
    return BandHeight(shape_, {limit, RowStep(), row_bytes, weight_bytes, blocks},
                      problem_.threads);
  }

  void AddBands(ConvProgram& program, size_t weight_bytes) const {
    const Window& rows = shape_.rows;
    const size_t output_pitch = program.output_pitch;
    const int32_t height =
        std::min(ChooseBandHeight(weight_bytes, output_pitch, program.blocks.size()), rows.output);
    std::map<std::array<int32_t, 3>, int32_t> patterns;
    for (const auto [first, end] : CutIntoBands(problem_, height, RowStep(), program)) {
      const int32_t count = end - first;
      const int32_t top = rows.Source(first, 0);
      const std::array<int32_t, 3> kind = {
          count, staged_ ? 0 : std::min(top, 0),
          staged_ ? 0 : std::max(top + rows.Span(count), rows.input)};
      const auto [pattern, is_new] = patterns.try_emplace(kind, patterns.size());
      if (is_new) program.patterns.push_back(MakePattern(first, count));
      program.bands.push_back(
          {top, pattern->second, static_cast<ptrdiff_t>(first * output_pitch), count});
    }
    if (staged_) {
      const int32_t before = std::min(shape_.columns.pad * pixel_bytes_, pitch_);
      const int32_t width = std::min(program.input_pitch, pitch_ - before);
      program.staging = Staging::kCopy;
      program.copy = {.image = program.copy.image,
                      .before = before,
                      .width = width,
                      .after = pitch_ - before - width,
                      .widens = problem_.widens};
      program.staged_bytes =
          RoundUp(static_cast<size_t>(rows.Span(height)) * pitch_ * spread() + simd::kStagingSlack,
                  kAlignment);
    }
    const size_t terms = program.input_sum_factor != 0 ? height * shape_.columns.output : 0;
    program.scratch_bytes = program.staged_bytes + RoundUp(terms * sizeof(int32_t), kAlignment);
  }

  // One slice, unless there are too few bands to go round the threads.
  void AddSlices(ConvProgram& program) const {
    const auto blocks = static_cast<int64_t>(program.blocks.size());
    const auto bands = static_cast<int64_t>(program.bands.size()) * program.images;
    const bool enough = bands % problem_.threads == 0 || bands >= int64_t{4} * problem_.threads;
    const int64_t slices = enough ? 1 : std::min<int64_t>(blocks, problem_.threads);
    for (int64_t i = 0; i < slices; ++i) {
      program.slices.push_back({static_cast<int32_t>(blocks * i / slices),
                                static_cast<int32_t>(blocks * (i + 1) / slices)});
    }
  }

  const ConvProblem& problem_;
  const ConvShape& shape_;
  bool lanewise_;
  int32_t pixel_bytes_;
  int32_t chunks_;
  bool staged_;
  int32_t pitch_;  // Between the rows that the tiles read.
  std::vector<Word> words_;
};

}  // namespace

ScheduledConv ScheduleDirect(const ConvProblem& problem) {
  return DirectScheduler(problem).Schedule();
}

}  // namespace twite::cpu
