"""YouCook2 (Zhou et al., 2018). One file has training and validation, and the test's sentences are not public."""

from ..splits import TRAIN, VALIDATION
from .base import PLAIN_FILES, Benchmark, Download


class YouCook2(Download):
    annotations = {split: PLAIN_FILES[split] for split in (TRAIN, VALIDATION)}
    table = ("youcookii_annotations_trainval.json",)
    source = "youcook2.eecs.umich.edu (annotations), with features of your own"
    headline = ("R1_IoU0.3", "R1_IoU0.5", "R1_IoU0.7", "mIoU")
    objective = Benchmark.objective
