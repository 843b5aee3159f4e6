from pathlib import Path

RUNS = Path(__file__).with_name("runs")
"""Each has a trace, and most have logs that `reproduce --out` kept of it on HTCondor 25.7.2,
or on the later release that the trace is about."""
TRACES = Path(__file__).parents[2] / "counterexamples"
