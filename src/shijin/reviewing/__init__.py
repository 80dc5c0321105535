"""Blind labelling by people: the sample, the page and the sheet."""
