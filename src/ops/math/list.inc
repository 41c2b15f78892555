// Elementwise arithmetic, conversions and reductions.
