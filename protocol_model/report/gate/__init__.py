"""What the gate prints and writes."""
