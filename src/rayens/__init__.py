"""Train ensembles of small image classifiers, on one machine or a Ray cluster."""
