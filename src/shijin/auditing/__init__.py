"""Put labelled texts to detectors, and resume."""
