"""Gives a Dask cluster musicnn's weights, so that its machines need no package index and all run the same recipe."""

from distributed import WorkerPlugin, default_client

from ..features.musicnn.weights import hold_tensors, load_tensors


class _Weights(WorkerPlugin):  # type: ignore[misc]
    """As a plugin, it also reaches the workers that join or restart later."""

    name = "genred-musicnn"

    def __init__(self) -> None:
        self._tensors = load_tensors()

    def setup(self, worker: object) -> None:
        hold_tensors(self._tensors)


def share_weights() -> None:
    default_client().register_plugin(_Weights())
