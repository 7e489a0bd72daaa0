"""For given parameters, formats and seed, a fixed-point fit gives what the first release gave."""

import json

import pytest
from released.record import RECORD, outcome

CASES = [json.loads(line) for line in RECORD.read_text().splitlines()]


@pytest.mark.parametrize(
    "case", CASES, ids=[f"{case['learner']}-{line}" for line, case in enumerate(CASES, 1)]
)
def test_a_recorded_fit_repeats_to_the_bit(case):
    assert outcome(case) == case["outcome"]
