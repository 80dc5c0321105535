"""Run in-process detectors on a Ray cluster. Import this only for `--ray`."""
