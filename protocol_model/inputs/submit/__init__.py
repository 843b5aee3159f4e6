"""Reads submit files, and the syntax that job transforms share with them."""
