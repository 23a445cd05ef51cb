from pathlib import Path

from genred.training.data.clip import Clip
from genred.training.data.genres import respell


def test_a_models_spelling_comes_before_the_librarys():
    clips = [Clip(Path("a"), "hip-hop", also="rnb"), Clip(Path("b"), "r&b", also="r'n'b")]
    assert respell(clips, ["hiphop"]) == [Clip(Path("a"), "hiphop", also="r&b"), Clip(Path("b"), "r&b")]
