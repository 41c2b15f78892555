// Operators whose indices are data, and others that seldom matter to speed.
TWITE_OPERATORS(EmbeddingOperators)
TWITE_OPERATORS(GatherOperators)
TWITE_OPERATORS(RandomOperators)
TWITE_OPERATORS(ScatterOperators)
TWITE_OPERATORS(SearchOperators)
TWITE_OPERATORS(StablehloIndexingOperators)
