"""Raw samples, whose format has to be stated."""

from dataclasses import dataclass
from typing import Self

from ..common.units import MOST_CHANNELS
from ..errors import UsageError, require_range, suggest
from .hops import HIGHEST_RATE, LOWEST_RATE

ENCODINGS = ("u8", "s16le", "s16be", "s24le", "s32le", "f32le", "f64le", "mulaw", "alaw")


@dataclass(frozen=True)
class PcmFormat:
    encoding: str
    rate: int
    channels: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """From ENCODING:RATE:CHANNELS. ALSA's spellings, such as S16_LE, will do."""
        encoding, *numbers = text.lower().replace("_", "").split(":")
        if len(numbers) != 2 or not all(number.strip().isdecimal() for number in numbers):
            raise UsageError(f"a PCM format is ENCODING:RATE:CHANNELS, such as s16le:48000:2, not {text!r}")
        if encoding not in ENCODINGS:
            raise UsageError(f"unknown PCM encoding {encoding!r}; {suggest(encoding, ENCODINGS)}")
        rate, channels = map(int, numbers)
        require_range("the PCM rate", rate, LOWEST_RATE, HIGHEST_RATE)
        require_range("the number of PCM channels", channels, 1, MOST_CHANNELS)
        return cls(encoding, rate, channels)

    @property
    def demuxer(self) -> tuple[str, dict[str, str]]:
        return self.encoding, {"sample_rate": str(self.rate), "ch_layout": f"{self.channels}C"}
