"""The data sets of `data.also_train`."""

from pathlib import Path

from ..benchmarks.catalog import default_folder, name_as_typed, open_benchmark
from ..errors import UserError
from ..plugins.plugin import Plugins
from ..splits import TRAIN
from .config import AlsoTrain, DataConfig, FeatureConfig, locate
from .dataset import Dataset, load_dataset, with_only
from .snapshots import find_encoder


def config_of(other: AlsoTrain, main: DataConfig, folder: Path) -> DataConfig:
    """Its own files, with the main data set's words and kind of labels. `folder` is the main one's."""
    if unknown := other.extras.keys() - main.extras.keys():
        raise UserError(f"data.also_train: data.extras has no {min(unknown)}.")
    own = {key: getattr(other, key) for key in FeatureConfig.model_fields}
    own["query_features"] = other.query_features or main.query_features
    own["extras"] = {
        name: extra.model_copy(update={"path": other.extras.get(name, extra.path)})
        for name, extra in main.extras.items()
    }
    if main.text_encoder:
        own["text_encoder"] = find_encoder(main.text_encoder, folder).address
    elif main.vectors and not main.query_features:
        own["vectors"] = str(locate("vectors", main.vectors, folder).resolve())
    shared = main.model_dump(include={"supervision", "glance_seed", "blind", "shared_space", "lengths"})
    return DataConfig(name=name_as_typed(other.name), **shared, **own)


def load_other(other: AlsoTrain, config: DataConfig, folder: Path, cache: Path, plugins: Plugins) -> Dataset:
    """Its training split alone. `config` is what `config_of` gives, and `folder` is the main data set's."""
    own = locate("also_train", other.folder, folder) if other.folder else default_folder(config.name)
    benchmark = open_benchmark(config.name, plugins=plugins)
    return with_only(load_dataset(config, own, cache, TRAIN, benchmark), [TRAIN])
