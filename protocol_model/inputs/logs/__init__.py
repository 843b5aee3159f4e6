"""Reads the logs of HTCondor's daemons and jobs, as streams."""
