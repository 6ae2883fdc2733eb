"""The data sets of `data.also_train`."""

from contextlib import suppress
from pathlib import Path

from momentbench.models.base import ExtraShape

from ..benchmarks.catalog import default_folder, name_as_typed, open_benchmark
from ..errors import UserError, first_few
from ..readers.queries import any_spelling
from ..splits import TRAIN
from .config import AlsoTrain, DataConfig, FeatureConfig, locate
from .dataset import Dataset, load_dataset, with_only, without_videos
from .locations import find_query_features
from .overlap import also_among, seen_videos
from .sketches import same_videos
from .snapshots import find_encoder

QUERY_FEATURES = "data.query_features"


def config_of(other: AlsoTrain, main: DataConfig, folder: Path) -> DataConfig:
    """Join its own files with the main data set's words and kind of labels. `folder` is the main one's."""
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
    shared = main.model_dump(include={"supervision", "glance_seed", "blind", "shared_space", "lengths", "overlap"})
    return DataConfig(name=name_as_typed(other.name), **shared, **own)


def load_other(other: AlsoTrain, config: DataConfig, main: Dataset, cache: Path) -> Dataset:
    """Return its training split alone, from which `data.overlap=drop` has taken the videos that `main` scores.

    `config` is what `config_of` gives.
    """
    folder = locate("also_train", other.folder, main.folder) if other.folder else default_folder(config.name)
    benchmark = open_benchmark(config.name, plugins=main.benchmark.finder)
    dataset = with_only(load_dataset(config, folder, cache, TRAIN, benchmark), [TRAIN])
    if main.config.overlap == "drop":
        videos = seen_videos(dataset.splits[TRAIN], dataset.streams.values())
        dataset = without_videos(dataset, also_among(videos, main.scored_videos, trust_names=False))
    return dataset


def check_own_inputs(other: Dataset, main: Dataset, main_config: DataConfig) -> None:
    """Two data sets may read one file of side inputs or of query features only if no id in it means two things."""
    ours, theirs = input_files(main_config, main), input_files(other.config, other)
    for setting in (setting for setting, path in theirs.items() if ours.get(setting) == path):
        name = setting.removeprefix("data.extras.").removesuffix(".path")
        if setting == QUERY_FEATURES or ExtraShape(main_config.extras[name].by, ()).is_per_query:
            asked = {query.qid: (any_spelling(query.video), query.sentence) for query in main.queries}
            meanings = ((query.qid, (any_spelling(query.video), query.sentence)) for query in other.queries)
            clashing = [f"qid {qid}" for qid, meaning in meanings if asked.get(qid, meaning) != meaning]
        else:
            known = {video.name: video for video in seen_videos(main.queries, main.streams.values()).values()}
            videos = seen_videos(other.queries, other.streams.values()).values()
            clashing = [
                f"video {video.name}"
                for video in videos
                if video.name in known and not same_videos([video], [known[video.name]], trust_names=False)[0]
            ]
        if clashing:
            key = "query_features: FOLDER" if setting == QUERY_FEATURES else f"extras: {{{name}: FILE}}"
            raise UserError(
                f"it would read {theirs[setting]} as {main.label} does, but {first_few(clashing, 3)} mean something "
                f"else there. Give it its own, as in data.also_train: [{{folder: {other.folder.name}, {key}}}]."
            )


def input_files(config: DataConfig, dataset: Dataset) -> dict[str, Path]:
    """Return the files whose entries are looked up by a query's or a video's id, by the setting that names each."""
    found = {}
    for name, extra in config.extras.items():
        with suppress(UserError):
            found[f"data.extras.{name}.path"] = locate("extras", extra.path, dataset.folder).resolve()
    with suppress(UserError):
        if config.query_features:
            found[QUERY_FEATURES] = find_query_features(dataset.benchmark.definition, config, dataset.folder).resolve()
    return found
