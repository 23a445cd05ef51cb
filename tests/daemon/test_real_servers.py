"""Icecast and PulseAudio, killed and started again under a running daemon."""

from support.icecast import Icecast
from support.music import music
from support.processes import daemon
from support.sound import encode, mp3, resampled, write


def test_icecast_with_mp3_aac_and_chained_ogg():
    sound = music(seconds=8)
    links = [
        encode(resampled(sound[: 3 * 16000], 48000), 48000, form="ogg", codec="libopus", tags={"title": title})
        for title in "AB"
    ]
    feeds = {
        "mp3": ("audio/mpeg", [(mp3(sound), 8)]),
        "aac": ("audio/aac", [(encode(resampled(sound, 44100), 44100, form="adts", codec="aac"), 8)]),
        "ogg": ("application/ogg", [(link, 3) for link in links]),
    }
    with Icecast() as icecast, daemon(*(f"{name}={icecast.url}/{name}" for name in feeds)) as tap:
        for round_number in range(2):
            icecast.start()
            for name, feed in feeds.items():
                icecast.feed(name, *feed)
            for name in feeds:
                reached = max([0] + [event["position"] for event in tap.seen(stream=name)])
                tap.until(kind="prediction", stream=name, position=reached + 4, state="music", timeout=60)
            if round_number == 0:
                icecast.set_title("mp3", "Quartet - Dance 5")
                tap.until(stream="mp3", title="Quartet - Dance 5")
                tap.ever(stream="ogg", title="A")
                tap.ever(stream="ogg", title="B")
                icecast.kill()
                assert {tap.until(health="stalled", stream=name)["genre"] for name in feeds} == {None}
    for name in feeds:
        positions = [event["position"] for event in tap.seen(kind="prediction", stream=name)]
        assert positions == [(index + 1) / 2 for index in range(len(positions))]


def test_a_device_that_is_absent_then_lost_is_found_again(room, tmp_path):
    song = write(tmp_path / "song.wav", music())
    with daemon("lounge=mic:pulse", env=room.env) as tap:
        assert "genred devices" in tap.until(health="stalled")["detail"]
        for _ in range(2):
            room.start()
            room.play(song)
            tap.until(kind="prediction", state="music")
            room.kill()
            assert tap.until(health="stalled")["state"] is None
