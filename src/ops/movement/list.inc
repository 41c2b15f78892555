// Operators that move or select elements without computing on them.
TWITE_OPERATORS(ReshapeOperators)
