"""What was typed becomes a checked set-up."""
