"""Reading audio, and signal processing as pure functions of arrays."""
