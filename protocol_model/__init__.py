"""A formal model of HTCondor's matchmaking and claiming protocol, and a checker for it."""
