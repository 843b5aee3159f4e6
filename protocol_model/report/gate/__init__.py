"""What the gate prints, and the files that it makes for CI."""
