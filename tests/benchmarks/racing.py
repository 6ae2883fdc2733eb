"""How near a search of a system comes to the best of 24 settings, and for what share of the grid's requests.

Usage: python tests/benchmarks/racing.py [WORLDS]
"""

import itertools
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from plugins.oracle import OracleConfig, is_hit
from support import PLUGINS, run_inline, write_spec

SPACE = {"prompt": ["plain", "terse", "wordy"], "frames": [4, 8, 16, 32], "times": ["none", "text"]}


def searched(folder, world, videos=100, per_video=4):
    """Return how many points the winner lies below the best setting, and the share of the grid's requests."""
    entry = {"duration": 30, "timestamps": [[10, 20]] * per_video, "sentences": [f"step {n}" for n in range(per_video)]}
    (folder / "data").mkdir()
    (folder / "data/val.json").write_text(json.dumps({f"video{n}": entry for n in range(videos)}))
    shutil.copy(PLUGINS / "oracle.py", folder)
    search = {f"model.{key}": choices for key, choices in SPACE.items()}
    model = {"name": "oracle:Oracle", "world": world}
    spec = write_spec(folder, model=model, data="custom", objective=["mIoU"], search=search, trials=24)
    winner = run_inline(spec, folder, data=folder / "data", test=False).standings().rows[0]
    queries = [f"video{video}-{n}" for video in range(videos) for n in range(per_video)]
    configs = [OracleConfig(world=world, **dict(zip(SPACE, values))) for values in itertools.product(*SPACE.values())]
    best = max(100 * np.mean([is_hit(config, query) for query in queries]) for config in configs)
    return best - winner.figures["val"]["mIoU"].mean, winner.cost.requests / (len(configs) * len(queries))


if __name__ == "__main__":
    results = []
    for world in range(int(sys.argv[1]) if sys.argv[1:] else 20):
        with tempfile.TemporaryDirectory() as scratch:
            results.append(searched(Path(scratch), world))
    behind, shares = np.array(results).T
    print(
        f"behind the best: mean {behind.mean():.2f}, within one point in {(behind <= 1 + 1e-9).sum()} of {len(behind)}"
    )
    print(f"of the grid's requests: mean {shares.mean():.0%}, at most {shares.max():.0%}")
