"""A private pool of real daemons. Nothing here knows of the model."""
