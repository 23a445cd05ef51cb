import pytest

from genred.audio.pcm import PcmFormat
from genred.errors import UsageError


@pytest.mark.parametrize("text", ["s16le", "s16le:48k:2", "s17le:48000:2", "s16le:48:2", "s16le:48000:0"])
def test_bad_pcm_formats(text):
    with pytest.raises(UsageError, match="PCM"):
        PcmFormat.parse(text)
