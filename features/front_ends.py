"""The front ends that a recipe can name."""

from typing import TypeAlias

from .lpc import Lpc
from .mfcc import Mfcc
from .musicnn.front_end import Musicnn
from .texture import Texture

FrontEnd: TypeAlias = Mfcc | Lpc | Texture | Musicnn
