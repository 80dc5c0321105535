"""Toxicity detectors: trained folders, classifiers, keyword lists, functions, models and services."""
