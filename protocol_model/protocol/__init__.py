"""HTCondor's protocol, written once: a pool's description and the rules of each daemon."""
