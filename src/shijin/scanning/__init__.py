"""Score every row of a table of any size."""
