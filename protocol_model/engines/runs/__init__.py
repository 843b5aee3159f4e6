"""Single runs of a system. They can meet a goal, but never show that none does."""
