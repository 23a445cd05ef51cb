"""The label at a suspected boundary, after ten minutes of one genre."""

import pytest

from genred.models.naming import Evidence
from genred.models.tracks.label import TrackLabel

OLD, NEW = 0, 1


def evidence(old, new, hops):
    return Evidence([old, new, *[(1 - old - new) / 8] * 8], [0.2] * 10, hops)


def labels_after_a_boundary(old, new):
    """By the hops of new music that the label rests on."""
    labeller, labels = TrackLabel(0.5), {}
    for hops in range(1, 1200):
        labeller.step(evidence(0.9, 0.01, min(hops, 40)), evidence(0.9, 0.01, hops), is_suspected=False)
    for hops in range(4, 40):
        labeller.step(evidence(old, new, hops), evidence(old, new, hops), is_suspected=True)
        labels[hops] = labeller.label
    return labels


@pytest.mark.parametrize(("old", "new", "label"), [(0.05, 0.55, NEW), (0.05, 0.3, None), (0.2, 0.3, OLD)])
def test_a_refuted_label_goes_and_neither_the_format_nor_an_intros_bar_delays_the_next(old, new, label):
    labels = labels_after_a_boundary(old, new)
    assert {labels[hops] for hops in range(4, 8)} == {OLD}
    assert {labels[hops] for hops in range(8, 40)} == {label}
