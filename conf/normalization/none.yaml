# Features keep their own units.
