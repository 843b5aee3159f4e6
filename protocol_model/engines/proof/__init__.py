"""Proofs by induction for any number of members of the open sorts. docs/proofs.md has the method.

Only `obligations` and `smtlib` need to be trusted. The rest looks for lemmas, and a mistake there
can only make a proof fail.
"""
