// Recurrent cells.
TWITE_OPERATORS(LstmOperators)
TWITE_OPERATORS(RnnOperators)
TWITE_OPERATORS(SvdfOperators)
