"""Helpers that any package may use. They import nothing but each other, `errors` and `protocol`."""
