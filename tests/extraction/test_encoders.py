"""Each encoder against the call that its makers give."""

import json
import shutil

import numpy as np
import pytest
import torch
from extraction.making import extract, stored, write_video
from support import call, call_json, write_lines

from momentbench import DataShape, UserError
from momentbench.harness.inputs.encoders import open_encoder
from momentbench.harness.inputs.snapshots import find_encoder
from momentbench.harness.readers.video import Pictures
from momentbench.models.spotter.likeness import Likeness

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = ["Fill the Kettle", "she slices an onion thinly, and then another"]
PICTURE = np.random.default_rng(0).integers(256, size=(60, 90, 3), dtype=np.uint8)
LONG = pytest.mark.long


def vectors(encoder, **options):
    return np.array([own.sentence for own in encoder.embed(SENTENCES, **options)])


def assert_alike(ours, reference):
    reference = torch.nn.functional.normalize(torch.as_tensor(reference).detach().flatten(1), dim=1).numpy()
    np.testing.assert_allclose(ours, reference, atol=2e-5)


@pytest.mark.parametrize(
    ("name", "prompts", "shares_words"),
    [
        pytest.param(MINILM, ("", ""), True, marks=pytest.mark.slow),
        pytest.param("sentence-transformers/all-mpnet-base-v2", ("", ""), True, marks=LONG),
        pytest.param("sentence-transformers/distiluse-base-multilingual-cased-v2", ("", ""), False, marks=LONG),
        pytest.param("intfloat/e5-small-v2", ("query: ", "passage: "), True, marks=LONG),
    ],
)
def test_sentence_transformers(name, prompts, shares_words):
    from sentence_transformers import SentenceTransformer

    encoder = open_encoder(snapshot := find_encoder(name))
    reference = SentenceTransformer(str(snapshot.folder))
    for documents, prompt in enumerate(prompts):
        assert_alike(vectors(encoder, documents=documents), reference.encode([prompt + own for own in SENTENCES]))
    assert encoder.shares_words == shares_words


@pytest.mark.slow
def test_a_model_that_another_program_cached_in_part_is_completed_or_refused(tmp_path, monkeypatch):
    from huggingface_hub import constants
    from transformers import AutoModel, AutoTokenizer

    whole = vectors(open_encoder(find_encoder(MINILM)))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    for loader in (AutoModel, AutoTokenizer):
        loader.from_pretrained(MINILM, cache_dir=tmp_path)
    assert not list(tmp_path.glob("*/snapshots/*/modules.json"))
    with monkeypatch.context() as offline, pytest.raises(UserError, match="only a part of"):
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        find_encoder(MINILM)
    snapshot = find_encoder(MINILM)
    assert snapshot.folder.is_relative_to(tmp_path)
    assert_alike(vectors(open_encoder(snapshot)), whole)


@pytest.mark.slow
def test_pooling_in_every_form_and_an_older_store_keeps_its_own(tmp_path, capsys):
    folder = shutil.copytree(find_encoder(MINILM).folder, tmp_path / "own")
    forms = {
        0: [
            {"word_embedding_dimension": 384, "pooling_mode_cls_token": True},
            {"embedding_dimension": 384, "pooling_mode": "cls"},
        ],
        -1: [{"word_embedding_dimension": 384, "pooling_mode_lasttoken": True, "pooling_mode_mean_tokens": False}],
    }
    for place, poolings in forms.items():
        for pooling in poolings:
            (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
            found = list(open_encoder(find_encoder(str(folder))).embed(SENTENCES))
            assert_alike([own.sentence for own in found], np.array([own.tokens[place] for own in found]))

    for video, name in (("a", f"{folder}@+1"), ("b", folder)):
        texts = write_lines(tmp_path / "texts.jsonl", [{"vid": video, "start": 0, "end": 1, "text": SENTENCES[0]}])
        said = extract(capsys, texts, name, tmp_path / "old.hdf5").err
    assert "an earlier release's vectors" in said
    for rows in stored(tmp_path / "old.hdf5").values():
        assert_alike(rows, found[0].tokens.mean(0, keepdims=True))
    extract(capsys, texts, folder, tmp_path / "new.hdf5")
    assert "Give the same" in extract(capsys, texts, f"{folder}@+1", tmp_path / "new.hdf5", code=2).err


@pytest.mark.parametrize(
    "name",
    [
        "tiny",
        pytest.param("google/siglip-base-patch16-224", marks=LONG),
        pytest.param("google/siglip2-base-patch16-224", marks=LONG),
    ],
)
def test_two_towers(name, encoder):
    ours = open_encoder(find_encoder(str(encoder) if name == "tiny" else name))
    text = ours.tokenizer(
        [own.lower() for own in SENTENCES],
        padding="max_length",
        truncation=True,
        max_length=ours.most_tokens,
        return_tensors="pt",
    )
    output = ours.model(input_ids=text["input_ids"], **ours.as_input(PICTURE))
    assert_alike(vectors(ours), output.text_embeds)
    assert_alike(ours.look([ours.as_input(PICTURE)]), output.image_embeds)
    assert not ours.shares_words
    assert not Likeness(DataShape(16, 16, sentence_size=16, shared_from=0, shared_words=False), 8).reads_words


@LONG
@pytest.mark.parametrize("name", ["facebook/dinov2-small", "microsoft/resnet-50", "google/vit-base-patch16-224"])
def test_pictures(name):
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModel

    ours = open_encoder(snapshot := find_encoder(name))
    given = AutoImageProcessor.from_pretrained(snapshot.folder, backend="pil")(
        Image.fromarray(PICTURE), return_tensors="pt"
    )
    output = AutoModel.from_pretrained(snapshot.folder)(**given)
    assert_alike(
        ours.look([ours.as_input(PICTURE)]), output.last_hidden_state[:, 0] if "vit" in name else output.pooler_output
    )


@LONG
@pytest.mark.parametrize("name", ["google-t5/t5-small", "distilbert/distilgpt2"])
def test_text_models_with_no_pooled_output_give_their_tokens_mean(name):
    ours = open_encoder(find_encoder(name))
    alone = [
        ours.model(ours.tokenizer(own, return_tensors="pt")["input_ids"]).last_hidden_state.mean(1) for own in SENTENCES
    ]
    assert_alike(vectors(ours), torch.cat(alone))


@LONG
def test_siglip_2_finds_in_any_letter_case(shared, tmp_path, capsys):
    options = "--encoder", "google/siglip2-base-patch16-224", "--cache", tmp_path, "--json"
    best = call_json(capsys, "find", shared / "cases/siglip2-capitals/shapes.mp4", "A Green Triangle", *options)[0]
    assert (best["start"], best["end"]) == (4, 6)


def test_a_model_that_lacks_weights_is_refused(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "deeper")
    config = json.loads((folder / "config.json").read_text())
    config["text_config"]["num_hidden_layers"] = 2
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match="which would be random"):
        vectors(open_encoder(find_encoder(str(folder))))


@LONG
def test_xclip(tmp_path, capsys):
    from transformers import AutoModel, AutoTokenizer, VideoMAEImageProcessorPil

    video = write_video(tmp_path / "v.mp4", ["red", "blue", "green"], fps=4)
    extract(capsys, video, name := "microsoft/xclip-base-patch32", tmp_path / "out.hdf5", stride=2)
    folder = find_encoder(name).folder
    model, frames = AutoModel.from_pretrained(folder), list(Pictures(video, 0.25))[:8]
    clip = VideoMAEImageProcessorPil.from_pretrained(folder)(frames, return_tensors="pt")
    assert_alike(stored(tmp_path / "out.hdf5")["v"][:1], model.get_video_features(**clip).pooler_output)
    text = AutoTokenizer.from_pretrained(folder)(SENTENCES, padding=True, return_tensors="pt")
    assert_alike(vectors(open_encoder(find_encoder(name))), model.get_text_features(**text).pooler_output)


@pytest.mark.parametrize("kind", ["VideoMAE", "VJEPA2"])
def test_a_clip_is_the_frames_of_its_stride(tmp_path, capsys, kind):
    import transformers

    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 8, "image_size": 16}
    own = (
        {"frames_per_clip": 4, "crop_size": 16, "pred_num_hidden_layers": 1} if kind == "VJEPA2" else {"num_frames": 4}
    )
    model = getattr(transformers, f"{kind}Model")(getattr(transformers, f"{kind}Config")(**sizes, **own)).eval()
    model.save_pretrained(folder := tmp_path / "encoder")
    processor = transformers.VideoMAEImageProcessorPil(size={"shortest_edge": 18}, crop_size=16)
    (folder / "video_preprocessor_config.json").write_text(processor.to_json_string())
    video = write_video(tmp_path / "v.mp4", ["red", "blue", "green", "dark", "red", "dark", "green"])
    extract(capsys, video, folder, tmp_path / "out.hdf5", stride=4)
    frames = list(Pictures(video, 1))
    clips = processor([frames[:4], frames[4:] + frames[-1:]], return_tensors="pt")["pixel_values"]
    assert_alike(stored(tmp_path / "out.hdf5")["v"], model(clips).last_hidden_state.mean(1))
    assert "share no space with sentences" in call(capsys, "find", tmp_path / "out.hdf5", "red", code=2).err
