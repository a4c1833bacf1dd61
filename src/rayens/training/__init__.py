"""The one training loop, and the local engine that runs it."""
