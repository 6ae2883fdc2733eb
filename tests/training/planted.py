"""Long videos of noise, with a row for every second, in each of which a few actions of 4 s are planted."""

import json

import h5py
import numpy as np

from momentbench.harness.inputs.demo import ACTIONS

SIZE, MOMENT = 16, 4


def write_planted(folder, seconds=3600, videos=(24, 4, 4)):
    random = np.random.default_rng(0)
    patterns = 1.5 * random.normal(size=(len(ACTIONS), SIZE))
    folder.mkdir(parents=True)
    with h5py.File(folder / "features.hdf5", "w") as file:
        for split, count in zip(("train", "val", "test"), videos):
            content = {}
            for name in (f"{split}{n}" for n in range(count)):
                frames = random.normal(size=(seconds, SIZE))
                starts = random.choice(np.arange(0, seconds - MOMENT, 2 * MOMENT - 1), len(ACTIONS), replace=False)
                for start, pattern in zip(starts, patterns):
                    frames[start : start + MOMENT] += pattern
                file[name] = frames.astype(np.float32)
                moments = [[int(start), int(start) + MOMENT] for start in starts]
                content[name] = {"duration": seconds, "timestamps": moments, "sentences": ACTIONS}
            (folder / f"{split}.json").write_text(json.dumps(content))
    words = sorted({word for action in ACTIONS for word in action.split()})
    lines = (" ".join([word, *(f"{x:.4f}" for x in random.normal(size=SIZE))]) for word in words)
    (folder / "glove.txt").write_text("\n".join(lines))
    return folder
