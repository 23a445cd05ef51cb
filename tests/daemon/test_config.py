import pytest

from genred.daemon.arguments import assemble
from genred.errors import UsageError
from support.needs import ROOT
from support.processes import LIGHT, genred, refusal
from support.sound import write


def read(tmp_path, text, **overrides):
    return assemble([], write(tmp_path / "genred.toml", text.encode()), overrides)


def test_a_stream_outranks_options_which_outrank_defaults(tmp_path):
    text = """
        defaults = { window = 20, steadiness = 0.1, silence_db = -50 }
        streams.a = { source = "mic", window = 5, model = "mine.joblib" }
        streams.b = { source = "song.mp3", model = "plsa" }
    """
    a, b = read(tmp_path, text, window=30, steadiness=0.9).streams
    assert [(s.listening.window, s.listening.steadiness, s.listening.silence_db) for s in (a, b)] == [
        (5, 0.9, -50),
        (30, 0.9, -50),
    ]
    assert (a.model, b.model, b.source.location) == (str(tmp_path / "mine.joblib"), "plsa", str(tmp_path / "song.mp3"))


def test_secrets_come_from_the_environment_or_a_file_and_stay_out_of_sight(tmp_path, monkeypatch):
    monkeypatch.setenv("RADIO", "http://x.test/?token=hush")
    write(tmp_path / "password", b"hush hush\r\n")
    settings = read(
        tmp_path, '[streams.a]\nsource = { env = "RADIO" }\nusername = "me"\npassword = { file = "password" }'
    )
    assert (settings.streams[0].source.location, settings.streams[0].source.password) == (
        "http://x.test/?token=hush",
        "hush hush",
    )
    assert "hush" not in repr(settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[streams.a]\nsource = "mic"\nwindw = 5', "'streams.a.windw'; did you mean 'window'"),
        ('[streams.a]\nsorce = "mic"', "did you mean 'source'"),
        ('[stream.a]\nsource = "mic"', "did you mean 'streams'"),
        ('[streams.a]\nsource = { evn = "X" }', "did you mean 'env'"),
        ('[streams.a]\nsource = { env = "NOT_SET_ANYWHERE" }', "streams.a: the environment variable NOT_SET_ANYWHERE"),
        ('[streams.a]\nsource = "mic"\nwindow = 0', "streams.a: window must be between"),
        ('[streams.a]\nsource = "mic"\nca_file = "absent.pem"', "cannot read certificates"),
        ('[streams."a b"]\nsource = "mic"', "stream name 'a b'"),
        ('[streams.a]\nsource = "mic"\n[streams.a]', "line 3"),
        ("[streams.a]", "streams.a.source is missing"),
        ("", "lists no streams"),
        ("window = 5", r"belongs under \[defaults\]"),
        ('[streams]\na = "mic"', "write each stream as a table"),
        ('[streams.a]\nsource = "mic"\nwindow = true', "valid number"),
        ('[streams.a]\nsource = "me:hush@x.test/live"', "without its scheme"),
        ('[streams.a]\nsource = "x.test/hush/live"', "without its scheme"),
        ('bind = "tcp://0.0.0.0:5577"\n[streams.a]\nsource = "mic"', "open to the network"),
        ('bind = "tcp://*:5577"\n[streams.a]\nsource = "mic"', "open to the network"),
        ('metrics = "0.0.0.0:9577"\n[streams.a]\nsource = "mic"', "would show genres"),
        ('bind = "5577"\n[streams.a]\nsource = "mic"', "not an endpoint"),
    ],
)
def test_mistakes_are_named(text, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)


def test_check(tmp_path):
    assert "OK: 1 stream," in genred("run", "--config", ROOT / "systemd/genred.toml", "--check", *LIGHT).stdout
    config = write(tmp_path / "genred.toml", b'bind = "tcp://*:1"\nstreams.a = { source = "mic", model = "absent" }')
    assert "absent" in refusal("run", "--config", config, "--check", "--insecure", code=2)
    config.write_text(f'streams.a.source = "{tmp_path}"')
    assert "is a folder" in refusal("run", "--config", config, "--check", *LIGHT, code=2)


def test_a_streams_headers_follow_the_defaults_and_may_be_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "secret")
    text = (
        'defaults.headers.Referer = "a"\n[streams.a]\nsource = "http://x.test/"\nheaders = { X-Key = { env = "KEY" } }'
    )
    (stream,) = read(tmp_path, text).streams
    assert stream.source.headers == (("Referer", "a"), ("X-Key", "secret"))
    assert "secret" not in repr(stream)


@pytest.mark.parametrize("header", ["secret", "https://secret.test/", "A: secret\r\nB: c", "Range: secret"])
def test_a_bad_header_is_refused_without_quoting_it(header):
    assert "secret" not in refusal("run", "http://127.0.0.1:1/", "--header", header, *LIGHT, code=2)
