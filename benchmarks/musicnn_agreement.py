"""How far the stream's tags are from those of the authors' whole patches, at the same level, on GTZAN's test part."""

import numpy as np
from harness import DATA

from genred.audio.decode import load
from genred.features.batch import Batch
from genred.features.frames import sliding
from genred.features.musicnn.front_end import Musicnn, log_mel
from genred.features.musicnn.network import patch_tags
from genred.training.data.manifest import read_manifest

streamed, patches = [], []
for clip in read_manifest(DATA / "gtzan/manifest.csv"):
    if clip.split == "test":
        sound = load(clip.path)
        sound *= 0.15 / sound.std()
        front_end = Musicnn(texture=False)
        streamed.append(front_end.outputs(Batch(sound.reshape(1, -1, 8000), [{}]))["tags"][0].mean(axis=0))
        spectra = log_mel(sliding(sound[None], 512, 256))[0]
        patches.append(np.mean([patch_tags(patch) for patch in sliding(spectra[None], 187, 187)[0]], axis=0))
streamed, patches = np.array(streamed), np.array(patches)
print(f"correlation {np.corrcoef(streamed.ravel(), patches.ravel())[0, 1]:.3f}")
print(f"mean difference {np.abs(streamed - patches).mean():.4f}, largest {np.abs(streamed - patches).max():.3f}")
print(f"same top tag in {np.mean(streamed.argmax(axis=1) == patches.argmax(axis=1)):.0%} of clips")
