"""TimeLens-Bench (Zhang et al., 2025): corrected test labels for three benchmarks, whose training splits stay."""

from ..evaluation.protocols import Protocol
from ..splits import TEST
from .activitynet import ActivityNet
from .base import Benchmark
from .charades import Charades
from .qvhighlights import QVHighlights

UNCLIPPED = (Protocol("timelens", clips_labels=False),)
HEADLINE = ("R1_IoU0.3", "R1_IoU0.5", "R1_IoU0.7", "mIoU")
SOURCE = "github.com/TencentARC/TimeLens (the test labels), and "


class CharadesTimeLens(Charades):
    annotations = {**Charades.annotations, TEST: ("charades-timelens.json",)}
    downloads, checkpoints, table = {}, [], Benchmark.table
    protocols, headline, source, folder = UNCLIPPED, HEADLINE, SOURCE + Charades.source, "charades"


class ActivityNetTimeLens(ActivityNet):
    annotations = {**ActivityNet.annotations, TEST: ("activitynet-timelens.json",)}
    downloads, checkpoints, table = {}, [], Benchmark.table
    protocols, headline, source, folder = UNCLIPPED, HEADLINE, SOURCE + ActivityNet.source, "activitynet"


class QVHighlightsTimeLens(QVHighlights):
    annotations = {**QVHighlights.annotations, TEST: ("qvhighlights-timelens.json",)}
    downloads, checkpoints, table = {}, [], Benchmark.table
    protocols, headline, source, folder = UNCLIPPED, HEADLINE, SOURCE + QVHighlights.source, "qvhighlights"
    objective = Charades.objective
