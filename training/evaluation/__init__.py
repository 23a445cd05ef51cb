"""Measuring recipes and models on clips that they have not seen."""
