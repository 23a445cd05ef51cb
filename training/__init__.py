"""Offline work: libraries, fitting, evaluation and reports."""
