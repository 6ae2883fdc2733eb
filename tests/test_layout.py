"""What import-linter cannot check of the layout."""

import ast
import subprocess
import sys
from collections import Counter

from support import ROOT


def test_models_and_the_trainer_import_without_the_rest():
    code = (
        "import sys, models.vlgnet.plus, models.viga.model;"
        "assert not [m for m in sys.modules if 'harness' in m];"
        "import momentbench.harness.training.trainer, momentbench.harness.api.bench;"
        "print(sorted({'ray', 'mlflow', 'spacy', 'optuna'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stdout == "[]\n"


def test_no_class_name_means_two_things():
    trees = [ast.parse(path.read_text()) for path in ROOT.glob("harness/**/*.py")]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
