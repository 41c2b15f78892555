// Custom operators that published models use.
