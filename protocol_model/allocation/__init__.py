"""The exact arithmetic of a negotiation cycle, on counts of equal slots and jobs.

Read in this order: `pool` (the data), `cycle` (allocation rounds), `quotas`, `spins` (fair share),
`turn` (one submitter's matches), `claims` (what comes of them). `policy` evaluates the site's
expressions for them, and `ties` makes ties branches.
"""
