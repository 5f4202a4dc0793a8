from tests.cli.running import run
from tests.lines.samples import pair, save, stripes


def test_check_reports_skips_characters_and_duplicates(tmp_path, monkeypatch):
    for stem, text, seed in [
        ("a", "ooooo", 0),
        ("b", "ooooo", 0),
        ("c", "\u043e\ue000", 1),
        ("d", "\u200b\x1b", 1),
    ]:
        pair(tmp_path, stem, text, seed)
    save(tmp_path / "e.png", stripes())
    monkeypatch.chdir(tmp_path)
    outcome = run("check", ".")
    sections = {section.split(" (")[0]: section for section in outcome.out.split("\n\n")}
    assert outcome.status == 0
    assert "e.png: has no transcription; put it in e.gt.txt" in sections["Skipped lines"]
    assert "10  o  U+006F LATIN SMALL LETTER O" in sections["Alphabet"]
    assert "U+E000 (private use), as in c.png" in sections["Rare characters, seen under 5 times"]
    assert "U+006F" in sections["Look-alike characters"]
    assert "CYRILLIC SMALL LETTER O" in sections["Look-alike characters"]
    assert "ZERO WIDTH SPACE" in sections["Invisible characters"]
    assert "a.png = b.png\n" in sections["Duplicate images"]
    assert "the texts differ" in sections["Duplicate images"]
    assert "\x1b" not in outcome.out
    assert outcome.out.endswith("Training would use 4 of 5 lines and skip 1.\n")


def test_check_fails_when_nothing_is_usable(tmp_path):
    pair(tmp_path, "a", "")
    outcome = run("check", tmp_path)
    assert outcome.status == 1
    assert "empty transcription" in outcome.out
