"""Pons and Serra's musicnn as a front end. The weights are theirs, and are fetched; the code is genred's."""
