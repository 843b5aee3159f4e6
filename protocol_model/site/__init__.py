"""The one description of a real pool."""
