// Operators that call subgraphs or hold state.
TWITE_OPERATORS(BranchOperators)
TWITE_OPERATORS(LoopOperators)
TWITE_OPERATORS(VariableOperators)
