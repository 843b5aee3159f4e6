"""Plays a trace of the protocol, step by step."""
