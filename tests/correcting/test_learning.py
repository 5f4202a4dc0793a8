import json
import subprocess
import sys

import pytest

from lstmnet.correcting.background import Schedule
from lstmnet.correcting.choosing import most_doubtful
from lstmnet.correcting.learning import is_due
from lstmnet.correcting.views import doubt_threshold
from lstmnet.decoding import Character, Reading
from lstmnet.errors import InputError
from lstmnet.formats.files import write_model
from tests.bars import bar_model, write_pairs
from tests.correcting.folders import confirm, shown, write_page, write_scan


def test_runs_come_often_at_first_and_never_far_apart():
    starts = [0]
    for lines in range(1, 2000):
        if is_due(starts[-1], lines - starts[-1]):
            starts.append(lines)
    assert starts[:8] == [0, 10, 20, 30, 40, 54, 72, 96]
    assert starts[-1] - starts[-2] == 150


def test_earlier_ground_truth_and_corrections_of_it_both_call_for_a_run(folder, start):
    write_pairs(folder, 10 * ["a"])
    session = start()
    schedule = Schedule(session)
    session.survey()
    assert schedule.is_due
    assert schedule.begin() == 10
    for place in range(10):
        assert not schedule.is_due
        confirm(session, place, "b")
    assert schedule.is_due


def test_the_folder_keeps_its_model_until_another_is_named(folder, start, model, tmp_path):
    write_page(folder, texts=["a"])
    tuned = start().learner.tuned
    write_model(bar_model(" xbc12<>"), tuned)
    for same in None, model, tuned:
        assert shown(start(same)) == [("open", "x")]
    content = tuned.read_bytes()
    write_model(bar_model(" ybc12<>"), other := tmp_path / "other.safetensors")
    assert shown(start(other)) == [("open", "y")]
    other.unlink()
    assert shown(start(None)) == [("open", "y")]
    assert tuned.with_stem("earlier-model-1").read_bytes() == content


def test_a_run_that_fails_says_why(folder, start):
    write_pairs(folder, [""], ["blank"])
    with pytest.raises(InputError, match="has no usable line"):
        start().learner.fine_tune(1)


def test_training_ends_when_its_parent_is_gone(folder, model, tmp_path):
    options = json.dumps({"start": str(model), "epochs": 10**9})
    arguments = write_pairs(folder, ["ab"]), tmp_path / "out.safetensors", options, 0
    command = [sys.executable, "-m", "lstmnet.correcting.fine_tuning", *map(str, arguments)]
    outcome = subprocess.run(command, input=b"", capture_output=True, timeout=300)  # The pipe closes at once.
    assert (outcome.returncode, outcome.stdout, outcome.stderr) == (1, b"", b"")


def test_an_overconfident_model_still_gets_its_least_sure_characters_marked():
    confidences = [0.95, 0.97, 0.99, 0.995, *96 * [0.999]]
    readings = [Reading("", characters=[Character("a", each, 0, 1) for each in confidences])]
    thresholds = [doubt_threshold(readings, rate) for rate in (None, 0.01, 0.02)]
    assert [sum(each < threshold for each in confidences) for threshold in thresholds] == [0, 2, 4]


def test_doubtful_lines_are_sought_on_a_few_sheets_from_all_over_the_folder(folder, start, finder):
    for number in range(13):
        write_scan(folder, str(number), ["a"])
    session = start()
    confirm(session, 0)
    assert sorted(number for number, _ in most_doubtful(session)) == [1, 3, 5, 7, 9, 11]
    assert len(finder.calls) == 7
