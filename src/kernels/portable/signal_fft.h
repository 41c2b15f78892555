// The fixed-point Fourier transforms of the audio front end, for lengths that are powers of two.
//
// A real signal is transformed as a complex one of half the length, in place in the output: one
// radix-2 pass if need be, then radix-4 passes. Each pass divides by its radix, so both directions
// scale by 1 / length. They round at the same points as KISS FFT, which TFLite Micro uses, so the
// order of the arithmetic is part of the contract.
#pragma once

#include <stdint.h>

namespace twite {
namespace portable {

int32_t Widened(int16_t);
int64_t Widened(int32_t);

// A complex number whose parts are fractions that fill a signed integer. Sums wrap.
template <typename T>
struct FftPoint {
  using Wide = decltype(Widened(T{}));
  static constexpr int32_t kBits = 8 * sizeof(T) - 1;

  T real;
  T imaginary;

  static T Round(Wide product) {
    return static_cast<T>((product + (Wide{1} << (kBits - 1))) >> kBits);
  }
  // The sum has 32 bits, so it wraps only for int32.
  static T Half(Wide sum) { return static_cast<T>(static_cast<int32_t>(sum) >> 1); }

  static FftPoint Of(Wide real, Wide imaginary) {
    return {static_cast<T>(real), static_cast<T>(imaginary)};
  }
  FftPoint operator+(FftPoint other) const {
    return Of(Wide{real} + other.real, Wide{imaginary} + other.imaginary);
  }
  FftPoint operator-(FftPoint other) const {
    return Of(Wide{real} - other.real, Wide{imaginary} - other.imaginary);
  }
  // `turn` lies on the unit circle.
  FftPoint operator*(FftPoint turn) const {
    return {Round(Wide{real} * turn.real - Wide{imaginary} * turn.imaginary),
            Round(Wide{real} * turn.imaginary + Wide{imaginary} * turn.real)};
  }
  FftPoint Conjugate() const { return Of(real, -Wide{imaginary}); }
  FftPoint TimesI() const { return Of(-Wide{imaginary}, real); }
  FftPoint Shrunk(int32_t radix) const {
    const Wide factor = ((Wide{1} << kBits) - 1) / radix;
    return {Round(real * factor), Round(imaginary * factor)};
  }
};

// What both directions share. With n = points and the sign of the direction, `turns` holds
// exp(2 pi i k / n) for k below 3n/4 rounded up, then exp(pi i (k / n + 1/2)) for k from 1 to n/2.
struct FftPasses {
  int32_t points;  // Half the real length, and at least 2.

  int32_t pass_turns() const { return points - points / 4; }

  // Where element `index` must be before the passes: its digits in reverse.
  int32_t Place(int32_t index) const {
    int32_t place = 0;
    int32_t span = points;
    for (; span >= 4; span >>= 2, index >>= 2) place = place << 2 | (index & 3);
    return span == 2 ? place << 1 | index : place;
  }

  template <bool kInverse, typename Point>
  void Apply(const Point* turns, Point* data) const {
    int32_t part = (points & 0x55555555) != 0 ? 1 : 2;
    for (int32_t i = 0; part == 2 && i < points; i += 2) {
      const Point even = data[i].Shrunk(2);
      const Point odd = data[i + 1].Shrunk(2) * turns[0];
      data[i] = even + odd;
      data[i + 1] = even - odd;
    }
    for (; part < points; part *= 4) {
      const int32_t step = points / (4 * part);
      for (int32_t k = 0; k < part; ++k) {
        const Point first = turns[k * step];
        const Point second = turns[2 * k * step];
        const Point third = turns[3 * k * step];
        for (int32_t i = k; i < points; i += 4 * part) {
          const Point a = data[i].Shrunk(4);
          const Point b = data[i + part].Shrunk(4) * first;
          const Point c = data[i + 2 * part].Shrunk(4) * second;
          const Point d = data[i + 3 * part].Shrunk(4) * third;
          const Point quarter = (kInverse ? b - d : d - b).TimesI();
          data[i] = (a + c) + (b + d);
          data[i + part] = (a - c) + quarter;
          data[i + 2 * part] = (a + c) - (b + d);
          data[i + 3 * part] = (a - c) - quarter;
        }
      }
    }
  }
};

// Each row of `samples` values, padded with zeros, gives points + 1 complex bins.
template <typename T>
struct SignalRfft {
  using Point = FftPoint<T>;
  using Wide = typename Point::Wide;

  int32_t rows;
  int32_t samples;
  FftPasses passes;

  void Run(const T* input, const T* turns, T* output) const {
    const int32_t points = passes.points;
    const Point* table = reinterpret_cast<const Point*>(turns);
    Point* bins = reinterpret_cast<Point*>(output);
    for (int32_t row = 0; row < rows; ++row, input += samples, bins += points + 1) {
      for (int32_t i = 0; i < points; ++i) {
        bins[passes.Place(i)] = {2 * i < samples ? input[2 * i] : T{},
                                 2 * i + 1 < samples ? input[2 * i + 1] : T{}};
      }
      passes.Apply<false>(table, bins);
      Separate(table + passes.pass_turns(), bins);
    }
  }

  // From the spectrum of (even samples) + i (odd samples) to that of the signal.
  void Separate(const Point* turns, Point* bins) const {
    const int32_t points = passes.points;
    const Point mean = bins[0].Shrunk(2);
    bins[0] = Point::Of(Wide{mean.real} + mean.imaginary, 0);
    bins[points] = Point::Of(Wide{mean.real} - mean.imaginary, 0);
    for (int32_t k = 1; k <= points / 2; ++k) {
      const Point low = bins[k].Shrunk(2);
      const Point high = bins[points - k].Conjugate().Shrunk(2);
      const Point even = low + high;
      const Point odd = (low - high) * turns[k - 1];
      bins[k] = {Point::Half(Wide{even.real} + odd.real),
                 Point::Half(Wide{even.imaginary} + odd.imaginary)};
      bins[points - k] = {Point::Half(Wide{even.real} - odd.real),
                          Point::Half(Wide{odd.imaginary} - even.imaginary)};
    }
  }
};

// Each row of points + 1 complex bins gives 2 * points samples.
template <typename T>
struct SignalIrfft {
  using Point = FftPoint<T>;
  using Wide = typename Point::Wide;

  int32_t rows;
  FftPasses passes;

  void Run(const T* input, const T* turns, T* output) const {
    const int32_t points = passes.points;
    const Point* table = reinterpret_cast<const Point*>(turns);
    const Point* bins = reinterpret_cast<const Point*>(input);
    for (int32_t row = 0; row < rows; ++row, bins += points + 1, output += 2 * points) {
      Point* data = reinterpret_cast<Point*>(output);
      const Wide mean = bins[0].real;
      data[0] = Point::Of(mean + bins[points].real, mean - bins[points].real).Shrunk(2);
      for (int32_t k = 1; k <= points / 2; ++k) {
        const Point low = bins[k].Shrunk(2);
        const Point high = bins[points - k].Conjugate().Shrunk(2);
        const Point odd = (low - high) * table[passes.pass_turns() + k - 1];
        data[passes.Place(k)] = (low + high) + odd;
        data[passes.Place(points - k)] = ((low + high) - odd).Conjugate();
      }
      passes.Apply<true>(table, data);
    }
  }
};

}  // namespace portable
}  // namespace twite
