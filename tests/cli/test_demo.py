import re

from support.processes import genred


def test_the_demo_tells_styles_apart_and_says_what_it_is():
    output = genred("demo", "--unpaced").stdout
    assert "synthetic" in output
    assert "silence" in output
    assert len(set(re.findall(r"(\w+) \(\d+%\)", output))) >= 2
    assert [line.split()[2] for line in output.splitlines()[-2:]] == ["song.mp3", "mic"]
