// How far one tensor is from its reference, over any number of runs.
#pragma once

#include <cmath>
#include <cstdint>

#include "io/array.h"

namespace twite::cli {

// Errors are relative: the root mean square of the differences over that of the reference.
class Difference {
 public:
  void Add(const io::Array& reference, const io::Array& candidate);

  // Infinite if the shapes ever differed, or if only one side of a value was NaN or infinite.
  double error() const { return Relative(error_); }
  double largest() const { return largest_; }
  int64_t count() const { return count_; }
  int64_t unequal() const { return unequal_; }

  // What storing the reference's values in the candidate's quantisation would cost by itself,
  // however well the earlier layers did: rounding within its range, and clipping outside it.
  double rounding_error() const { return Relative(rounding_); }
  double clipping_error() const { return Relative(clipping_); }
  // The share of the reference's values that lie more than a step outside that range.
  double clipped() const;

  // The range of the reference's values, extended to zero as a quantised range is.
  double low() const { return low_; }
  double high() const { return high_; }

  // Runs, and those in which both had their greatest value at the same place.
  int64_t runs() const { return runs_; }
  int64_t same_best() const { return same_best_; }

 private:
  double Relative(double squares) const { return squares == 0 ? 0 : std::sqrt(squares / signal_); }

  // Sums of squares.
  double signal_ = 0;
  double error_ = 0;
  double rounding_ = 0;
  double clipping_ = 0;

  double largest_ = 0;
  double low_ = 0;
  double high_ = 0;
  int64_t count_ = 0;
  int64_t unequal_ = 0;
  int64_t clipped_ = 0;
  int64_t runs_ = 0;
  int64_t same_best_ = 0;
};

}  // namespace twite::cli
