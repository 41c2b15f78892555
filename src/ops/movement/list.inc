// Operators that move or select elements without computing on them.
TWITE_OPERATORS(ReshapeOperators)
TWITE_OPERATORS(JoinOperators)
TWITE_OPERATORS(PadOperators)
TWITE_OPERATORS(PermuteOperators)
TWITE_OPERATORS(ShapeOperators)
TWITE_OPERATORS(SliceOperators)
