"""Stored traces, and telling a run in plain words."""
