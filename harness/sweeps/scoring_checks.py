"""The one way for trained weights to be scored on a split: it checks what they have seen, and it counts tests."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..inputs.dataset import Dataset
from ..inputs.fingerprints import of_evaluation
from ..inputs.leaks import check_split, overlap
from ..records.data import DataInfo
from ..records.folder import SweepFolder, note_test
from ..records.seen import Seen
from ..settings import Settings
from ..splits import Role

OWN_TEST_SHARE = 0.5  # A split that shares more than this with the sweep's own test split counts as a test on that.


@dataclass(frozen=True)
class ScoredWeights:
    """A sweep's configuration whose weights are to be scored."""

    folder: SweepFolder
    row: str  # Its suffix.
    settings: Settings
    code: str | None  # As `changed_code` gives it.
    data: DataInfo  # The data that it learnt from.
    data_folder: Path
    seen: Seen | None


def check_and_count(weights: ScoredWeights, dataset: Dataset, split: str) -> list[str]:
    """Refuse a split that the weights have seen, count the use of a test, and return facts. Call it last.

    What the queries are decides, and not what their file is called: the sweep's own test queries count as its own
    test in any folder and under any name.
    """
    role, queries = dataset.roles[split], of_evaluation(dataset.splits[split])
    known_as = {own.role for own in weights.data.splits.values() if own.fingerprint == queries}
    same_folder = dataset.folder.resolve() == weights.data_folder.resolve()
    is_own_validation = role is Role.SELECT and role in known_as and dataset.fold_count == weights.data.folds
    facts = []
    if role is not Role.TRAIN and not is_own_validation:
        facts = _check(weights, dataset, split, same_folder, is_own=role in known_as)
    if Role.REPORT in known_as or _is_own_test(weights, dataset, split, same_folder):
        note_test(weights.folder.path, weights.row, weights.settings, weights.code)
    elif role is Role.REPORT:
        note_test(weights.folder.path, weights.row, weights.settings, weights.code, elsewhere=queries)
    return facts


def _check(weights: ScoredWeights, dataset: Dataset, split: str, same_folder: bool, is_own: bool) -> list[str]:
    """Without a record of what the weights have seen, only the sweep's own test split is known to be new to them."""
    name = weights.folder.name
    if weights.seen is None:
        if not (is_own or dataset.config.unseen):
            raise UserError(
                f"{weights.data_folder} no longer holds what {name} learnt from, and nothing shows that the "
                f"queries of {split} are new to it. Restore the files. If you know that they are, add data.unseen=true."
            )
        return []
    try:
        return check_split(dataset, split, weights.seen, same_folder)
    except UserError as error:
        raise UserError(f"By the files as they were when {name} ran, {error}") from None


def _is_own_test(weights: ScoredWeights, dataset: Dataset, split: str, same_folder: bool) -> bool:
    size = len(dataset.splits[split])
    for test in weights.seen.with_roles(Role.REPORT) if weights.seen else []:
        if len(overlap(dataset, split, test, same_folder).queries) > OWN_TEST_SHARE * min(size, test.queries):
            return True
    return False
