"""Readers of configs, submit files, scenarios, ClassAds and logs."""
