"""The one way for trained weights to be scored on a split: it checks what they have seen, and it counts tests."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..inputs.dataset import Dataset
from ..inputs.fingerprints import of_evaluation
from ..inputs.leaks import MOST, check_split, overlap
from ..records.data import DataInfo
from ..records.folder import SweepFolder, note_test
from ..records.seen import Seen
from ..settings import Settings
from ..splits import Role

FEW = 0.05  # The share of another data set's queries that the weights may have seen, with a warning.


@dataclass(frozen=True)
class Candidate:
    """A sweep's configuration whose weights are to be scored."""

    folder: SweepFolder
    row: str  # Its suffix.
    settings: Settings
    code: str | None  # As `changed_code` gives it.
    data: DataInfo  # That which it learnt from.
    data_folder: Path
    seen: Seen | None


def admit(candidate: Candidate, dataset: Dataset, split: str) -> list[str]:
    """Call it last before the scoring. It raises UserError, or returns warnings.

    What the queries are decides, and not what their file is called: the sweep's own test queries count as its own
    test in any folder and under any name.
    """
    role, queries = dataset.roles[split], of_evaluation(dataset.splits[split])
    known_as = {own.role for own in candidate.data.splits.values() if own.fingerprint == queries}
    same_folder = dataset.folder.resolve() == candidate.data_folder.resolve()
    is_own_validation = role is Role.SELECT and role in known_as and dataset.fold_count == candidate.data.folds
    warnings = []
    if role is not Role.TRAIN and not is_own_validation:
        warnings = _check(candidate, dataset, split, same_folder, is_own=role in known_as)
    if Role.REPORT in known_as or _is_own_test(candidate, dataset, split, same_folder):
        note_test(candidate.folder.path, candidate.row, candidate.settings, candidate.code)
    elif role is Role.REPORT:
        note_test(candidate.folder.path, candidate.row, candidate.settings, candidate.code, elsewhere=queries)
    return warnings


def _check(candidate: Candidate, dataset: Dataset, split: str, same_folder: bool, is_own: bool) -> list[str]:
    """The sweep's own test split is judged as its launch judged it. What has moved there since may hold nothing old."""
    name = candidate.folder.name
    if candidate.seen is None:
        doubt = f"{candidate.data_folder} no longer holds what {name} learnt from"
        if same_folder and not is_own:
            raise UserError(f"{doubt}, and nothing shows that the queries of {split} are new to it. Restore the files.")
        return [] if is_own else [f"{doubt}, so nothing shows that these queries are new to it."]
    try:
        return check_split(dataset, split, candidate.seen, same_folder, MOST if is_own else 0 if same_folder else FEW)
    except UserError as error:
        raise UserError(f"By the files as they were when {name} ran, {error}") from None


def _is_own_test(candidate: Candidate, dataset: Dataset, split: str, same_folder: bool) -> bool:
    size = len(dataset.splits[split])
    for test in candidate.seen.with_roles(Role.REPORT) if candidate.seen else []:
        if len(overlap(dataset, split, test, same_folder).queries) > MOST * min(size, test.queries):
            return True
    return False
