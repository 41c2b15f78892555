// Operators that call subgraphs or hold state.
