"""HTCondor's releases, and the named changes between them."""
