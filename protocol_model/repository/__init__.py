"""What `gate --update` keeps fresh in a repository: expectations, traces and figures."""
