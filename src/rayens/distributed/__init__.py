"""Training on Ray. Nothing else in rayens imports it."""
