"""Helpers that several test modules share."""

import pytest

pytest.register_assert_rewrite("support.needs")  # a plugin that conftest.py imports before pytest loads it
