"""Precision at 5 of `genred similar`: each GTZAN test clip is a query against the rest, by other artists only."""

from functools import partial

import numpy as np
from harness import DATA, markdown

from genred.common.parallel import map_files
from genred.errors import AudioError
from genred.library.analysis import embedding
from genred.models import bundled_models, load_model
from genred.models.classifier import tally_file
from genred.training.data.manifest import read_manifest


def embedding_of(model, path):
    if not len(found := embedding(model, tally_file(path, model))):
        raise AudioError("it holds no music")
    return found


if __name__ == "__main__":
    clips = [clip for clip in read_manifest(DATA / "gtzan/manifest.csv") if clip.split == "test"]
    rows = []
    for name in bundled_models():
        results = map_files(partial(embedding_of, load_model(name)), [clip.path for clip in clips])
        found = [
            (clip, result) for clip, result in zip(clips, results, strict=True) if not isinstance(result, AudioError)
        ]
        embeddings = np.array([result for _, result in found], np.float32)
        genres = np.array([clip.genre for clip, _ in found])
        artists = np.array([clip.artist or str(clip.path) for clip, _ in found])
        nearness = np.where(artists[:, None] == artists, -1, embeddings @ embeddings.T)
        hits = genres[np.argsort(-nearness, axis=1)[:, :5]] == genres[:, None]
        rows.append([name, f"{hits.sum() / 5 / len(clips):.1%}"])
    print(markdown(["Model", "Precision at 5"], rows))
