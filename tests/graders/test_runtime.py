"""Fetching and serving, on a tiny BERT with random weights in a folder laid out like the hub's."""

import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from boundary_core.graders.runtime import Embedder, ModelSpec, encoder, fetch
from boundary_core.graders.runtime.spec import GRAPH_FILE, ModelError

TINY = ModelSpec("example/tiny", "a" * 40, "embedding")
WORDS = ["[UNK]", "[CLS]", "[SEP]", "in", "leave", "days", "printer"]
WIDTH = 16


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    import numpy as np
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    source = tmp_path_factory.mktemp("downloads")
    folder = source / TINY.repo
    folder.mkdir(parents=True)
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.add_special_tokens(WORDS[:3])
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12}
    (folder / "config.json").write_text(
        json.dumps(config | {"num_hidden_layers": 1, "num_attention_heads": 2})
    )
    layer = "encoder.layer.0"
    dense = [f"attention.self.{part}" for part in ("query", "key", "value")]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    norms = ["embeddings.LayerNorm", f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    shapes = {
        f"embeddings.{name}_embeddings.weight": (512, WIDTH) for name in ("word", "position", "token_type")
    }
    shapes |= {f"{layer}.{name}.weight": (WIDTH, WIDTH) for name in dense}
    shapes |= {f"{name}.{part}": (WIDTH,) for name in norms for part in ("weight", "bias")}
    random = np.random.default_rng(0)
    tensors = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    save_file(tensors, folder / "model.safetensors")
    return source


@pytest.fixture
def folder(downloads, tmp_path):
    fetch(TINY, tmp_path / "models", downloads)
    return tmp_path / "models"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("../up", "a" * 40, "tokens"), "owner/name"),
        (("a/b", "main", "tokens"), "40 hex digits"),
        (("a/b", "a" * 40, "tail"), "head must be"),
    ],
)
def test_a_model_must_be_named_and_pinned(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ModelSpec(*arguments)


def test_the_environment_may_name_the_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("BOUNDARY_GATE_MODELS", str(tmp_path))
    assert TINY.location().parent == tmp_path
    assert TINY.location(tmp_path / "given").parent == tmp_path / "given"


def test_without_the_extra_models_are_listed_and_the_error_says_what_to_install():
    program = """
import sys
sys.modules.update(dict.fromkeys(["numpy", "onnx", "onnxruntime", "tokenizers", "huggingface_hub"]))
from boundary_core.graders import scope
from boundary_core.graders.sufficiency import model as sufficiency
print(len(scope.MODELS + sufficiency.MODELS) > 0)
sufficiency.ModelSufficiency()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "True\n"
    assert 'pip install ".[models]"' in result.stderr


@pytest.mark.models
class TestFetching:
    def test_a_folder_of_downloads_needs_no_network(self, downloads, tmp_path, monkeypatch):
        monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("The network was used."))
        fetch(TINY, tmp_path, downloads)
        assert Embedder(TINY, tmp_path).embed(["leave"]).shape == (1, WIDTH)

    def test_a_ready_model_is_left_alone(self, folder, tmp_path):
        assert fetch(TINY, folder, tmp_path / "nowhere") == TINY.location(folder)

    def test_a_ready_folder_can_be_moved(self, folder, tmp_path):
        moved = shutil.move(folder, tmp_path / "elsewhere")
        assert Embedder(TINY, moved).dimensions == WIDTH

    def test_fetches_at_once_leave_one_whole_model(self, downloads, tmp_path):
        with ThreadPoolExecutor(4) as pool:
            locations = set(pool.map(lambda _: fetch(TINY, tmp_path, downloads), range(4)))
        assert locations == set(tmp_path.iterdir())
        assert Embedder(TINY, tmp_path).dimensions == WIDTH

    def test_a_folder_without_the_model_says_what_to_download(self, tmp_path):
        with pytest.raises(ModelError, match=f"model.safetensors from .*example/tiny/tree/{TINY.revision}"):
            fetch(TINY, tmp_path, tmp_path)

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            ({"sha256": "0" * 64}, "damaged"),
            ({"layers": 2}, "no 'encoder.layer.1"),
        ],
    )
    def test_the_wrong_weights_leave_nothing_behind(self, downloads, tmp_path, change, cause):
        with pytest.raises(ModelError, match=cause):
            fetch(replace(TINY, **change), tmp_path, downloads)
        assert not list(tmp_path.iterdir())

    def test_a_missing_model_gives_the_command(self, tmp_path):
        with pytest.raises(ModelError, match="boundary-gate models fetch --policy FILE"):
            Embedder(TINY, tmp_path)

    def test_a_damaged_model_says_how_to_mend_it(self, folder):
        (TINY.location(folder) / GRAPH_FILE).write_bytes(b"half a file")
        with pytest.raises(ModelError, match="Delete that folder"):
            Embedder(TINY, folder)


@pytest.mark.models
class TestServing:
    def test_graders_share_one_loaded_model(self, folder):
        assert encoder.load(TINY, folder) is encoder.load(TINY, folder)

    def test_a_vector_has_unit_length_whatever_stands_beside_it(self, folder):
        embedder = Embedder(TINY, folder)
        together = embedder.embed(["leave days", "", "printer \ud800"])
        assert (together**2).sum(axis=1) == pytest.approx(1)
        assert (together[0] == embedder.embed(["leave days"])[0]).all()

    def test_the_end_of_a_long_text_counts(self, folder):
        first, second = Embedder(TINY, folder).embed(
            ["leave " * 900 + end * 50 for end in ("days ", "printer ")]
        )
        assert (first != second).any()

    def test_a_special_token_in_text_is_text(self, folder):
        model = encoder.load(TINY, folder)
        assert model.tokenize("leave [SEP]").offsets == [(0, 5), (6, 7), (7, 10), (10, 11)]

    def test_a_bad_thread_count_is_named(self, folder, monkeypatch):
        monkeypatch.setenv("BOUNDARY_GATE_THREADS", "many")
        with pytest.raises(ModelError, match="BOUNDARY_GATE_THREADS must be a whole number"):
            Embedder(TINY, folder)
