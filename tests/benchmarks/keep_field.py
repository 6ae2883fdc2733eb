"""Copies the winners of search_spaces/suites/field.yaml, and their test predictions, to results/published/field.

Sweeps that have not been run, or not been tested, are passed over.

Usage: python tests/benchmarks/keep_field.py [RESULTS]
"""

import argparse
import gzip
import json
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))
from momentbench.harness.records.folder import SweepFolder  # noqa: E402
from momentbench.harness.records.results import read_result  # noqa: E402
from momentbench.harness.records.scores import Scoring  # noqa: E402
from momentbench.harness.reporting.winner import winner_yaml  # noqa: E402
from momentbench.harness.specs.suite import read_suite, sweep_name  # noqa: E402

SUITE = ROOT / "search_spaces/suites/field.yaml"
KEPT = ROOT / "results/published/field"


def packed(predictions):
    """Only the ids and the times, in whole milliseconds as `evaluate` writes them."""
    moments = {
        line.qid: [[round(start, 3), round(end, 3)] for start, end, _ in line.pred_relevant_windows]
        for line in predictions
    }
    return gzip.compress(json.dumps(moments, separators=(",", ":")).encode(), mtime=0)


def keep(result, target):
    winner = result.rows[0]
    target.mkdir(parents=True, exist_ok=True)
    (target / "winner.yaml").write_text(winner_yaml(result))
    for trial in result.runs(winner):
        (target / f"seed{trial.seed}.json.gz").write_bytes(packed(trial.predictions(Scoring("test", winner.decoding))))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path, nargs="?", default=Path("results"))
    results, suite = parser.parse_args().results, read_suite(SUITE, {})
    for data in suite.data:
        for model in suite.models:
            folder = SweepFolder(results, sweep_name(SUITE.stem, model, data))
            if folder.exists and (result := read_result(folder)).rows and "test" in result.rows[0].figures:
                keep(result, KEPT / data.key / model.key)
                print(f"Kept {folder.name}.")


if __name__ == "__main__":
    main()
