"""The search for large systems.

A system's guards and updates become a circuit (`logic`), which machine code (`kernels`) evaluates
for a thousand states at once. docs/performance.md tells how the parts fit together.
"""

from protocol_model.engines.compiled.breadth_first import search

__all__ = ["search"]
