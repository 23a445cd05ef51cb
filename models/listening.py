"""How a stream is followed, and what is reported of each hop."""

from dataclasses import dataclass, field

from ..errors import require_range
from ..protocol import QUIETEST_DB, State
from .gate import SILENCE_DB, SILENCE_SECONDS

LONGEST_WINDOW = 600.0


@dataclass(frozen=True, kw_only=True)
class Listening:
    """How a stream is followed. Times are in seconds; `steadiness` runs from 0 (quick) to 1 (steady).

    At a steadiness of 0 the label follows the last seconds. Above it, the label rests on the track so far.
    """

    window: float = 20.0
    steadiness: float = 0.5
    silence_db: float = SILENCE_DB
    silence_seconds: float = SILENCE_SECONDS

    def __post_init__(self) -> None:
        require_range("window", self.window, 1, LONGEST_WINDOW)
        require_range("steadiness", self.steadiness, 0, 1)
        require_range("silence_db", self.silence_db, QUIETEST_DB + 1, 0)
        require_range("silence_seconds", self.silence_seconds, 0, 3600)


@dataclass(slots=True)
class Reading:
    """What was heard up to the end of one hop, `position` seconds into the audio."""

    position: float
    state: State
    level_db: float
    genre: str | None = None
    confidence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    tags: dict[str, float] = field(default_factory=dict)
    track: int | None = None
    tempo: float | None = None
    energy: float | None = None
    valence: float | None = None
