"""Results for people: the terminal summary, report.html and exported tables."""
