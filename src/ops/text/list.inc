// Strings and hash tables.
TWITE_OPERATORS(SkipGramOperators)
TWITE_OPERATORS(TableOperators)
