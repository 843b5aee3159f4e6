"""Reads the logs of HTCondor's daemons, as streams."""
