// Elementwise arithmetic, conversions and reductions.
TWITE_OPERATORS(ActivationOperators)
TWITE_OPERATORS(ArithmeticOperators)
TWITE_OPERATORS(FunctionOperators)
TWITE_OPERATORS(LogicOperators)
TWITE_OPERATORS(SumOperators)
TWITE_OPERATORS(CastOperators)
TWITE_OPERATORS(QuantizeOperators)
TWITE_OPERATORS(ReduceOperators)
