from genred.common.genres import genre_key

SPELLINGS = [
    ("hiphop", "Hip-Hop", "hip hop", "HipHop", "Hip\u2010Hop", "hip_hop"),
    ("easy-listening", "Easy Listening"),
    ("R&B", "RnB", "R'n'B", "R & B", "r and b", "R\u2019n\u2019B", "Rhythm & Blues"),
    ("Drum & Bass", "Drum and Bass", "Drum'n'Bass", "DrumAndBass", "DnB", "D&B", "drum+bass"),
    ("Rock & Roll", "Rock 'n' Roll", "rock-n-roll"),
    ("Rock", "ROCK."),
    ("Hard Rock",),
    ("80s", "80's", "1980s"),
    ("90s",),
    ("Variété", "Varie\u0301te\u0301", "variete"),
    ("J-Pop", "\uff2a\uff30\uff2f\uff30"),
    ("K-Pop",),
    ("Шансон", "шансон"),
    ("ハード", "ハート\u3099"),
    ("ハート",),
    ("गीत",),
    ("गति",),
    ("🎸",),
    ("🎻",),
    ("???",),
]


def test_spellings_of_one_genre_and_no_others_share_a_key():
    keys = [{genre_key(name) for name in names} for names in SPELLINGS]
    assert [names for names, each in zip(SPELLINGS, keys, strict=True) if len(each) > 1] == []
    assert len(set.union(*keys)) == len(SPELLINGS)
