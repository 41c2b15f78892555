// Operators whose indices are data.
TWITE_OPERATORS(GatherOperators)
