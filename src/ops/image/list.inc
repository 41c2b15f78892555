// Pooling, resizing and normalisation.
TWITE_OPERATORS(FftOperators)
TWITE_OPERATORS(PoolOperators)
TWITE_OPERATORS(SoftmaxOperators)
