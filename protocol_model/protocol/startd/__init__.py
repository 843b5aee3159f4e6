"""The startd. Each handler, with the cascade of state changes behind it, is one atomic step."""
