// Pooling, resizing and normalisation.
TWITE_OPERATORS(FftOperators)
TWITE_OPERATORS(PoolOperators)
TWITE_OPERATORS(SoftmaxOperators)
TWITE_OPERATORS(ResizeOperators)
TWITE_OPERATORS(NormalizationOperators)
TWITE_OPERATORS(MediaPipePoolOperators)
