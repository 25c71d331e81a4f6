"""The mixed faults of `benchmarks.faults`: a site, its users, what befalls it, and the checks."""
