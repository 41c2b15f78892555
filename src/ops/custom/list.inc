// Custom operators that published models use.
TWITE_OPERATORS(DetectionOperators)
TWITE_OPERATORS(QuantizerSupportOperators)
TWITE_OPERATORS(SignalFeatureOperators)
TWITE_OPERATORS(SpectrumOperators)
TWITE_OPERATORS(StreamingOperators)
TWITE_OPERATORS(WarpOperators)
