"""The graphs built at fetch time agree with transformers."""

import json
from pathlib import Path

import pytest

from boundary_core.graders.decisions.model import MODELS as DECISION_MODELS
from boundary_core.graders.runtime import fetch
from boundary_core.graders.runtime.encoder import load
from boundary_core.graders.scope import MODELS as SCOPE_MODELS

pytestmark = pytest.mark.parity

SPECS = [*dict.fromkeys([*SCOPE_MODELS, *DECISION_MODELS])]
TEXTS = ["Staff get 25 days of leave.", "The café opens at nine on weekdays. " * 16 + "Leave is 30 days."]


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.repo)
def test_a_graph_gives_what_transformers_gives(spec):
    """Exactly in 32 bits, and closely in the 8 bits that are served."""
    import numpy as np
    import onnxruntime
    import torch
    import transformers
    from huggingface_hub import hf_hub_download

    from boundary_core.graders.runtime.graphs import build_graph

    fetch(spec)
    served = load(spec)
    config, weights = (
        Path(hf_hub_download(spec.repo, name, revision=spec.revision))
        for name in ("config.json", "model.safetensors")
    )
    kept = {"num_hidden_layers": spec.layers} if spec.layers else {}
    graph = build_graph(json.loads(config.read_bytes()) | kept, weights, spec.head, quantise=False)
    exact = onnxruntime.InferenceSession(graph.SerializeToString())
    tokenizer = transformers.AutoTokenizer.from_pretrained(spec.repo, revision=spec.revision)
    original = transformers.AutoModel.from_pretrained(spec.repo, revision=spec.revision, **kept).eval()
    for text in TEXTS:
        ids = tokenizer([text], return_tensors="np")["input_ids"]
        vectors = original(torch.from_numpy(ids)).last_hidden_state[0].detach().numpy()
        expected = vectors.mean(0) if spec.head == "embedding" else vectors
        found = exact.run(None, {"ids": ids, "types": np.zeros_like(ids)})[0][0]
        np.testing.assert_allclose(found, expected, atol=2e-3)
        assert served.tokenize(text).ids == ids[0, 1:-1].tolist()
        quantised = served.run(served.tokenize(text).ids)
        assert np.linalg.norm(quantised - expected) < 0.2 * np.linalg.norm(expected)


def test_the_reader_is_trained_and_served_as_the_deberta_that_it_starts_from(tmp_path):
    import numpy as np
    import torch
    from tokenizers import Tokenizer
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    from boundary_core.graders.reader.reader import MARKS, TRAINED
    from boundary_core.graders.reader.tokens import TYPES, Input
    from boundary_core.graders.runtime.encoder import Encoder
    from lab.reader import network
    from lab.reader.export import export

    torch.manual_seed(0)
    width, pieces = network.WIDTH, 50
    sizes = {"hidden_size": width, "pooler_hidden_size": width, "intermediate_size": 64, "vocab_size": pieces}
    sizes |= {
        "num_hidden_layers": network.LAYERS,
        "num_attention_heads": network.HEADS,
        "initializer_range": 0.05,
    }
    positions = {"relative_attention": True, "position_biased_input": False, "position_buckets": 256}
    positions |= {"pos_att_type": ["p2c", "c2p"], "share_att_key": True, "norm_rel_ebd": "layer_norm"}
    original = DebertaV2ForSequenceClassification(DebertaV2Config(**sizes, **positions)).eval()
    weights = {name.removeprefix("deberta."): value for name, value in original.state_dict().items()}
    codes, codebook = torch.randint(256, (pieces, width // 2), dtype=torch.uint8), torch.randn(256, 2)
    weights.pop("embeddings.word_embeddings.weight").copy_(codebook[codes.long()].flatten(1))
    weights |= {"codes": codes, "codebook": codebook, "types": torch.zeros(TYPES, width)}
    weights |= {"marker.weight": torch.randn(1, width), "marker.bias": torch.zeros(1)}
    # Beyond 128 tokens, distances share a vector.
    given = Input(torch.randint(pieces, (200,)).tolist(), torch.randint(TYPES, (200,)).tolist(), [])

    expected = original(torch.tensor([given.ids])).logits.detach()
    np.testing.assert_allclose(network.run(weights, [given]).verdicts, expected, atol=2e-3)

    weights["types"] = torch.randn(TYPES, width)
    trained = network.run(weights, [given])
    export(Tokenizer.from_file(str(TRAINED / "tokenizer.json")), weights, tmp_path, quantise=False)
    served = Encoder(tmp_path, remedy="").run_framed(given.ids, given.types)
    np.testing.assert_allclose(served[:MARKS], trained.verdicts[0], atol=2e-3)
    np.testing.assert_allclose(served[MARKS:], trained.marks[0], atol=2e-2)
