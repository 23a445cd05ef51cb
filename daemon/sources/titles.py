"""What stations call a title, as the plain "Artist - Title" or None."""

import codecs
import re
from contextlib import suppress
from urllib.parse import unquote_to_bytes

import ftfy

LONGEST_TITLE = 300
_LONGEST_RECORD = 4096
_FILLERS = {"", "no desc", "no title", "unknown", "unknown artist", "unknown title", "n/a", "null", "undefined"}
# Mends text that was encoded twice or escaped for the web, and leaves its spelling alone.
_REPAIRS = ftfy.TextFixerConfig(
    unescape_html=True, uncurl_quotes=False, fix_latin_ligatures=False, fix_character_width=False, explain=False
)
# Playout systems send metadata records in place of a title: key="value", JSON and XML.
_PAIR = re.compile(r'\b(\w+)(?:=|"\s*:\s*)"((?:\\.|[^\\])*?)"(?=\s*[,;}]|\s*$|\s+\w+=|\s*/?>)')
_ELEMENT = re.compile(r"<(\w+)(?:\s[^<>]*)?>(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*))</\1>")
_TITLE_KEY = re.compile(r"(.*_|song|track)?title(_?name)?|text|song", re.IGNORECASE)
_ARTIST_KEY = re.compile(r"(.*_)?artist(_?name)?", re.IGNORECASE)
_NOT_A_SONG = re.compile(r'song_spot=\\?"[^MF]')
_URL_ESCAPED = re.compile(r"\S*%20\S*")


def decode_title(data: bytes, encoding: str) -> str | None:
    """With no `encoding`, UTF-8 or else Western European, which is what Icecast sends with MP3."""
    return plain_title(data.decode(encoding, "replace") if encoding else _text_of(data))


def _text_of(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        # A server that shortens a title may cut its last character in two.
        text, length = codecs.utf_8_decode(data, "strict", False)
        if length == len(data) or not text.isascii():
            return text
    return data.decode("sloppy-windows-1252")  # ftfy's, which has a character for every byte


def plain_title(text: str) -> str | None:
    text = text[:_LONGEST_RECORD].partition("\0")[0].strip()
    fields = [(key, literal or escaped) for key, literal, escaped in _ELEMENT.findall(text)]
    fields += [(key, _without_backslashes(value)) for key, value in _PAIR.findall(text)]
    title = next((value for key, value in fields if _TITLE_KEY.fullmatch(key)), None)
    if title is None:
        return join_title("", _text_of(unquote_to_bytes(text)) if _URL_ESCAPED.fullmatch(text) else text)
    if _NOT_A_SONG.search(text):
        return None
    before = text.partition(" - ")[0] if re.match(r'[^"<]* - \w+="', text) else ""
    return join_title(next((value for key, value in fields if _ARTIST_KEY.fullmatch(key)), before), title)


def join_title(artist: str, title: str) -> str | None:
    artists, titles = _parts(artist), _parts(title)
    return " - ".join(artists + titles)[:LONGEST_TITLE] if titles else None


def _parts(text: str) -> list[str]:
    text = " ".join(ftfy.fix_text(text[:_LONGEST_RECORD], _REPAIRS).split())
    return [part.strip() for part in re.split("(?<= )-(?= )", f" {text} ") if part.strip().casefold() not in _FILLERS]


def _without_backslashes(value: str) -> str:
    value = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda escape: chr(int(escape[1], 16)), value)
    return re.sub(r'\\(["/\\])', r"\1", value)
