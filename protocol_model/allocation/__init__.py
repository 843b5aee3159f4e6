"""One negotiation cycle's arithmetic: fair share, quotas and slot choice."""
