// Elementwise arithmetic, conversions and reductions.
TWITE_OPERATORS(BinaryOperators)
TWITE_OPERATORS(CastOperators)
TWITE_OPERATORS(QuantizeOperators)
TWITE_OPERATORS(ReduceOperators)
