"""Airplay history in SQLite: recording it, and reporting on it."""
