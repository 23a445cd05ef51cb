"""The front ends that a recipe can name.

Each is a frozen dataclass of its settings with `process(batch)`, which returns (streams, hops, rows a hop, width)
float32. It looks at no audio after a hop's end, and keeps its state in the batch's memories.
"""

from typing import TypeAlias

from .lpc import Lpc
from .mfcc import Mfcc
from .musicnn.front_end import Musicnn
from .texture import Texture

FrontEnd: TypeAlias = Mfcc | Lpc | Texture | Musicnn
