"""A user's own system has the cache and the search that `chat` has."""

from pathlib import Path

from benchmarks.racing import searched
from support import blocks, call_inline, listed_rows, write_spec

READING = """
from pathlib import Path

import momentbench


class Reading(momentbench.System):
    reads = "nothing"

    def answer(self, question):
        print("asked")
        return Path("answer.txt").read_text()
"""


def test_a_search_finds_the_best_of_24_settings_for_a_part_of_the_requests(tmp_path):
    behind, share = searched(tmp_path, world=0)
    assert behind <= 1 and share <= 0.4


def test_the_docs_example_is_searched(server, capsys):
    Path("moving.py").write_text(blocks("llms.md", "python")[0])
    Path("moving.yaml").write_text(blocks("llms.md", "yaml")[-1])
    call_inline(capsys, "sweep", "moving.yaml")
    row = listed_rows(capsys)["moving"]
    assert row["test"]["mIoU"]["mean"] > 0 and (row["seeds"], row["features"]) == (1, "videos")


def test_an_answer_is_cached_until_the_code_or_a_file_that_it_reads_changes(server, capsys):
    def asked(name):
        printed = call_inline(
            capsys, "train", write_spec(Path(), model="reading:Reading", data="custom"), "--name", name
        )
        return printed.out.count("asked"), round(listed_rows(capsys)[name]["val"]["mIoU"]["mean"], 1)

    Path("reading.py").write_text(READING)
    Path("answer.txt").write_text("0 to 20 s")
    assert (asked("first"), asked("second")) == ((8, 12.5), (0, 12.5))
    Path("answer.txt").write_text("0 to 10 s")
    assert asked("second") == (8, 15)
    Path("reading.py").write_text(READING.replace(".read_text()", ".read_text().replace('10', '20')"))
    assert asked("second") == (8, 12.5)
