// Pooling, resizing and normalisation.
TWITE_OPERATORS(FftOperators)
