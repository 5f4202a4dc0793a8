import re
from itertools import islice

import numpy as np
import pytest

from lstmnet import InputError
from lstmnet.ground_truth.codes import random_matches
from tests.cli.running import run
from tests.lines.samples import texts


def matches(pattern, count=300):
    return list(islice(random_matches(pattern, np.random.default_rng(0)), count))


@pytest.mark.parametrize(
    "pattern", [r"[A-Z]{2}-\d{4,6}", r"(?i)(?!00)\d\d[äö]+", r"\w+( \w+)*", r".{0,3}", r"[^a-z]x|[α-γ]{5}"]
)
def test_texts_match_and_can_be_shown(pattern):
    assert all(
        re.fullmatch(pattern, text) and text == " ".join(text.split()) != "" for text in matches(pattern)
    )


def test_every_length_branch_and_character_comes_up():
    found = matches(r"\d{2}|[A-Zé]{8}")
    assert 120 < sum(text.isdigit() for text in found) < 180
    assert len(set("".join(found))) == 10 + 27


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("", "no text"),
        (" a", "no text"),
        (r"\t", "no text"),
        ("(", "unterminated"),
        (r"[ -\U0010ffff]", "over"),
    ],
)
def test_a_useless_pattern_is_refused(pattern, cause):
    with pytest.raises(InputError, match=cause):
        matches(pattern)


def test_the_command_writes_pairs_and_another_seed_adds_more(tmp_path):
    command = "synth", "--pattern", r"AB\d{3}", "--count", 3, "-o", tmp_path
    assert [run(*command, "--seed", seed).status for seed in (0, 0, 1)] == [0, 1, 0]
    assert len(set(texts(tmp_path))) == 6 and all(re.fullmatch(r"AB\d{3}", each) for each in texts(tmp_path))
    assert run("synth", "-o", tmp_path).status == run(*command, "text.txt").status == 2
