"""Plays a scenario, or a trace of `outcomes`, cycle by cycle."""
