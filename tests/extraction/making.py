"""Small real video files, and a tiny encoder with random weights."""

import av
import h5py
import numpy as np
import torch
from support import call

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "red", "green", "blue", "screen", "dark"]
COLOURS = {"red": (220, 0, 0), "green": (0, 220, 0), "blue": (0, 0, 220), "dark": (10, 10, 10)}


def write_video(path, colours, fps=5, codec="mpeg4"):
    """A second of each colour."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, fps)
        stream.width, stream.height = 48, 32
        for colour in colours:
            picture = np.full((32, 48, 3), COLOURS[colour], np.uint8)
            for _ in range(fps):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode())
    return path


def write_encoder(folder, seed=0):
    import transformers

    torch.manual_seed(seed)
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = tower | {"vocab_size": len(WORDS), "max_position_embeddings": 8, "bos_token_id": 2, "eos_token_id": 3}
    config = transformers.SiglipConfig(text_config=text, vision_config=tower | {"image_size": 16, "patch_size": 8})
    transformers.SiglipModel(config).save_pretrained(folder)
    transformers.BertTokenizer({word: n for n, word in enumerate(WORDS)}).save_pretrained(folder)
    transformers.SiglipImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(folder)
    return folder


def extract(capsys, source, encoder, output, stride=1, code=0):
    return call(capsys, "extract", source, "--encoder", encoder, "--stride", stride, "--output", output, code=code)


def stored(path):
    with h5py.File(path) as file:
        return {video: file[video][:] for video in file}
