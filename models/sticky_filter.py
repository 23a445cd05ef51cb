"""The forward algorithm of a hidden Markov model whose states rarely change."""

from collections.abc import Sequence


def forward_step(belief: Sequence[float], likelihoods: Sequence[float], *, change: float, weight: float) -> list[float]:
    """Each state's probability after one more hop.

    `change` is the odds of a jump into a state. `weight` is how many independent observations a hop counts for.
    It works on lists, which at a dozen states are faster than arrays.
    """
    joint = [(before + change) * now**weight for before, now in zip(belief, likelihoods, strict=True)]
    total = sum(joint)
    return [value / total for value in joint]
