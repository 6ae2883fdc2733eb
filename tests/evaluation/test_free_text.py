"""The moments in answers as language models write them."""

import random

import pytest

from momentbench.harness.readers.free_text import spans_in

ONE_MOMENT = [
    "from 12.5 to 80 seconds",
    "The event happens in 12.5 - 80.0 seconds.",
    "12.5s–80s",
    "12.5-80",
    "12.5, 80",
    "From 00:12.5 to 01:20.",
    "00:00:12,500 --> 00:01:20,000",
    "between 12.5 and 80 sec",
    "It starts at 12.5 seconds and ends at 1 minute and 20 seconds.",
    "Start time: 12.5\nEnd time: 80",
    "start_time=12.5, end_time=80",
    "12500ms to 1m20s",
    "from about 12.5 s until around 1:20",
    "**12.5** to **80** seconds",
    "<12.5> to <80>",
    "<time>12.5</time> to <time>80</time>",
    "The 2 people meet at [12.5, 80].",
    "She takes 2 to 3 steps, from 12.5 to 80 seconds.",
    '```json\n{"start": 12.5, "end": 80}\n```',
    'Here it is:\n```\n[{"label": "a 3-4 s jump", "start_time": "00:12.5", "end_time": "01:20"}]\n```\nAnything else?',
    '{"reason": "not 0 to 5 seconds", "timestamps": [[12.5, 80]]}',
    "{'start': 12.5, 'end': 80}",
    "<think>Perhaps 0 to 5 seconds, or 30 to 40 s?</think>\n<answer>12.5 to 80</answer>",
    "<think>0 to 5 seconds is too early.</think> It is 12.5 to 80 seconds.",
    "From 0 to 5 s he stands. From 90 to 95 s he leaves. Therefore it is 12.5 to 80 s.",
    "From 0 to 5 s he stands.\n\nHe sits from 12.5 to 80 s.\n\nI hope that helps!",
    "At 0-5 s nothing. Final Answer: (12.5, 80)",
    "It is not 0-5 s: $\\boxed{12.5 \\text{ to } 80}$",
    [12.5, 80],
    [["0:12.5", "80 s", 0.9]],
    {"Start": 12.5, "End": 80, "conf": 1},
]


@pytest.mark.parametrize("answer", ONE_MOMENT, ids=str)
def test_one_moment_however_it_is_written(answer):
    assert spans_in(answer) == [(12.5, 80)]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("from 1 to 2 minutes", [(60, 120)]),
        ("1,200 to 1,250.5 seconds", [(1200, 1250.5)]),
        ("[5,120]", [(5, 120)]),
        ("10% to 25%", [(10, 25)]),
        ("from frame 3 to frame 9", [(3, 9)]),
        ("20 to 10 seconds", [(20, 10)]),
        ("0:05-0:10, 1:00:00-1:00:30", [(5, 10), (3600, 3630)]),
        ("Twice:\n\n1. 5 to 10 s\n\n2. 20 to 30 s", [(5, 10), (20, 30)]),
        ("[[5, 10], [20, 30]]", [(5, 10), (20, 30)]),
        *((none, []) for none in ("[]", "None.", "The event does not occur in the video.", [], [[]])),
        *((bad, None) for bad in ("", "At 12 seconds.", "I cannot see videos.", "<think>Maybe 0 to 5 s", None, 7, {})),
        ([float("nan"), 3], None),
    ],
    ids=str,
)
def test_other_answers(answer, expected):
    assert spans_in(answer) == expected


def test_the_querys_own_numbers_are_no_times():
    sentence = "He holds it for 5 to 10 seconds."
    assert spans_in("'he holds it for 5 to 10 seconds' happens in 20 - 31 seconds", sentence) == [(20, 31)]


def test_any_text_is_read_or_unreadable():
    generator = random.Random(0)
    pieces = [*'0123456789:.,-[]{}<> \n"', "to", " s", "min", "start", "end", "```", "<answer>", "9" * 400, "answer"]
    for _ in range(3000):
        found = spans_in("".join(generator.choices(pieces, k=generator.randint(1, 25))))
        assert found is None or all(abs(start) < 1e300 and abs(end) < 1e300 for start, end in found)
