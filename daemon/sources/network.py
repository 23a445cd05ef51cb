"""HTTP and HTTPS streams."""

import urllib.error
import urllib.request
from types import SimpleNamespace

from ..inlet import PATIENCE_SECONDS, Inlet
from ..settings import SourceSettings
from .playback import Playback
from .retry import SourceError, keep_trying


def play_url(source: SourceSettings, inlet: Inlet) -> None:
    def attempt() -> bool:
        try:
            with urllib.request.urlopen(source.location, timeout=PATIENCE_SECONDS) as response:
                inlet.live = response.length is None
                playback = Playback(source, inlet, paced=source.paced and not inlet.live)
                playback.play(SimpleNamespace(read=response.read1))
                playback.finish()
        except urllib.error.HTTPError as error:
            raise SourceError(f"the server answered {error.code}") from None
        except OSError:
            raise SourceError(f"cannot reach {source.shown}") from None
        return not inlet.live

    keep_trying(attempt, inlet)
