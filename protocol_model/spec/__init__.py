"""The modelling language."""
