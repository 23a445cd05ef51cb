"""A trained model at work on a collection of music."""
