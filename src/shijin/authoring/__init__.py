"""Show, check and draft suites."""
