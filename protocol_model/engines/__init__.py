"""Searches and solvers for any model. They know nothing of HTCondor."""
