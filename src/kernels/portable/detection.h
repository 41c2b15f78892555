// The last step of an SSD detector: from box codes and class scores to a short list of objects.
//
// Only a few of the thousands of boxes matter, so they are taken from a heap, best first, and
// decoded one at a time until the list is full.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/portable/encoding.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// Each box has a row of scores, which may start with one for the background.
struct ScoreLayout {
  int32_t background;
  int32_t classes;

  int32_t stride() const { return background + classes; }
  int32_t Index(int32_t box, int32_t label) const { return box * stride() + background + label; }
};

// The highest class score of each box.
template <typename T>
struct BestScores {
  int32_t boxes;
  ScoreLayout layout;

  void Run(const T* scores, T* best) const {
    for (int32_t box = 0; box < boxes; ++box) {
      const T* row = scores + layout.Index(box, 0);
      T highest = row[0];
      for (int32_t label = 1; label < layout.classes; ++label) highest = Max(highest, row[label]);
      best[box] = highest;
    }
  }
};

struct ScoredIndex {
  float score;
  int32_t index;

  bool Precedes(ScoredIndex other) const {
    return score > other.score || (score == other.score && index < other.index);
  }
};

// Hands out the entries of an array by falling score, and equal ones by rising index.
class ScoreHeap {
 public:
  ScoreHeap(ScoredIndex* entries, int32_t size) : entries_(entries), size_(size) {
    for (int32_t slot = size / 2 - 1; slot >= 0; --slot) Sink(slot, entries[slot]);
  }

  bool empty() const { return size_ == 0; }

  ScoredIndex Pop() {
    const ScoredIndex top = entries_[0];
    --size_;
    Sink(0, entries_[size_]);
    return top;
  }

 private:
  void Sink(int32_t slot, ScoredIndex entry) {
    while (slot < size_ / 2) {
      int32_t child = 2 * slot + 1;
      if (child + 1 < size_ && entries_[child + 1].Precedes(entries_[child])) ++child;
      if (!entries_[child].Precedes(entry)) break;
      entries_[slot] = entries_[child];
      slot = child;
    }
    entries_[slot] = entry;
  }

  ScoredIndex* entries_;
  int32_t size_;
};

struct CornerBox {
  float top;
  float left;
  float bottom;
  float right;

  float area() const { return (bottom - top) * (right - left); }

  float IntersectionOverUnion(const CornerBox& other) const {
    if (area() <= 0 || other.area() <= 0) return 0;
    const float shared = Max(Min(bottom, other.bottom) - Max(top, other.top), 0.0F) *
                         Max(Min(right, other.right) - Max(left, other.left), 0.0F);
    return shared / (area() + other.area() - shared);
  }
};

// A box's code gives its centre and size, (y, x, height, width), relative to those of its anchor.
struct BoxCoder {
  int32_t code_size;  // Values past the fourth are key points.
  Encoding code;
  Encoding anchor;
  float divisors[4];

  CornerBox Decode(const uint8_t* codes, const uint8_t* anchors, int32_t box) const {
    float centre[2];
    float half[2];
    for (int32_t axis = 0; axis < 2; ++axis) {
      const double size = anchor.At(anchors, 4 * box + 2 + axis);
      const double origin = anchor.At(anchors, 4 * box + axis);
      centre[axis] = static_cast<float>(Relative(codes, box, axis) * size + origin);
      half[axis] = static_cast<float>(0.5 * exp(Relative(codes, box, 2 + axis)) * size);
    }
    return {centre[0] - half[0], centre[1] - half[1], centre[0] + half[0], centre[1] + half[1]};
  }

  double Relative(const uint8_t* codes, int32_t box, int32_t field) const {
    return static_cast<double>(code.At(codes, box * code_size + field)) /
           static_cast<double>(divisors[field]);
  }
};

// Non-maximum suppression. Output slots that are not needed hold zeros.
struct Detect {
  struct Image {
    const uint8_t* codes;
    const uint8_t* anchors;
    const uint8_t* scores;
    const uint8_t* best;
    ScoredIndex* candidates;
    CornerBox* kept;
    CornerBox* boxes;
    float* labels;
    float* confidences;
  };

  int32_t batch;
  int32_t anchor_count;
  ScoreLayout layout;
  Encoding score;
  BoxCoder coder;
  float min_score;
  float max_overlap;
  int32_t max_detections;
  int32_t labels_per_box;
  // If positive, boxes compete within each class, and this many of a class may be kept. If 0, all
  // boxes compete by their best score.
  int32_t max_per_class;

  int32_t slots() const { return max_detections * labels_per_box; }

  // The scratch operands hold anchor_count candidates and max_detections + 1 boxes.
  void Run(const uint8_t* codes, const uint8_t* anchors, const uint8_t* scores, const uint8_t* best,
           ScoredIndex* candidates, CornerBox* kept, CornerBox* boxes, float* labels,
           float* confidences, float* counts) const {
    Image image = {codes, anchors, scores, best, candidates, kept, boxes, labels, confidences};
    const ptrdiff_t count = anchor_count;
    for (int32_t i = 0; i < batch; ++i) {
      for (int32_t slot = 0; slot < slots(); ++slot) Write(image, slot, {}, {});
      counts[i] = static_cast<float>(max_per_class > 0 ? ByClass(image) : AcrossClasses(image));
      image.codes += count * coder.code_size * coder.code.element_size;
      image.scores += count * layout.stride() * score.element_size;
      image.best += count * score.element_size;
      image.boxes += slots();
      image.labels += slots();
      image.confidences += slots();
    }
  }

  int32_t AcrossClasses(const Image& image) const {
    int32_t size = 0;
    for (int32_t box = 0; box < anchor_count; ++box) {
      image.candidates[size] = {score.At(image.best, box), box};
      size += image.candidates[size].score >= min_score ? 1 : 0;
    }
    int32_t found = 0;
    for (ScoreHeap heap(image.candidates, size); !heap.empty() && found < max_detections;) {
      const int32_t box = heap.Pop().index;
      if (Keep(image, box, found)) WriteLabels(image, box, found++);
    }
    return found;
  }

  void WriteLabels(const Image& image, int32_t box, int32_t detection) const {
    const int32_t first = detection * labels_per_box;
    int32_t size = 0;
    for (int32_t label = 0; label < layout.classes; ++label) {
      const ScoredIndex entry = {score.At(image.scores, layout.Index(box, label)), label};
      Insert(image, first, size, labels_per_box, image.kept[detection], entry);
    }
  }

  int32_t ByClass(const Image& image) const {
    int32_t found = 0;
    for (int32_t label = 0; label < layout.classes && max_detections > 0; ++label) {
      const float least = found < max_detections ? min_score : image.confidences[found - 1];
      int32_t size = 0;
      for (int32_t box = 0; box < anchor_count; ++box) {
        if (score.At(image.best, box) < least) continue;
        image.candidates[size] = {score.At(image.scores, layout.Index(box, label)), box};
        size += image.candidates[size].score >= least ? 1 : 0;
      }
      int32_t kept = 0;
      for (ScoreHeap heap(image.candidates, size); !heap.empty() && kept < max_per_class;) {
        const ScoredIndex next = heap.Pop();
        if (!Keep(image, next.index, kept)) continue;
        if (!Insert(image, 0, found, max_detections, image.kept[kept++], {next.score, label}))
          break;
      }
    }
    return found;
  }

  // Decodes a box into kept[count], and says whether it is clear of those before it.
  bool Keep(const Image& image, int32_t box, int32_t count) const {
    image.kept[count] = coder.Decode(image.codes, image.anchors, box);
    for (int32_t i = 0; i < count; ++i) {
      if (image.kept[i].IntersectionOverUnion(image.kept[count]) > max_overlap) return false;
    }
    return true;
  }

  // Adds to the `size` outputs from `first` on, which stay sorted and at most `limit`. False if
  // the score is too low for that.
  static bool Insert(const Image& image, int32_t first, int32_t& size, int32_t limit,
                     const CornerBox& box, ScoredIndex label) {
    if (size == limit && !(label.score > image.confidences[first + size - 1])) return false;
    size = Min(size + 1, limit);
    int32_t slot = first + size - 1;
    for (; slot > first && label.score > image.confidences[slot - 1]; --slot) {
      image.boxes[slot] = image.boxes[slot - 1];
      image.labels[slot] = image.labels[slot - 1];
      image.confidences[slot] = image.confidences[slot - 1];
    }
    Write(image, slot, box, label);
    return true;
  }

  static void Write(const Image& image, int32_t slot, const CornerBox& box, ScoredIndex label) {
    image.boxes[slot] = box;
    image.labels[slot] = static_cast<float>(label.index);
    image.confidences[slot] = label.score;
  }
};

}  // namespace portable
}  // namespace twite
