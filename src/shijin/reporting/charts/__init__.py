"""Figures as SVG. The page and the exported files hold the same drawing."""
