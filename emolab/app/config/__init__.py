"""Compose and validate the configuration from the command line and the YAML files."""
