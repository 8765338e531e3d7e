import hashlib
import os
import subprocess
import sys
import threading
import tracemalloc
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import ctranslate2
import numpy as np
import pytest

from local_model.tiny_models import random_weights, reference_logits, write_checkpoint
from superred.sdk import UnusableEndpointError
from superred_local_model import prepare
from superred_local_model.cache import converted

PREPARE = "import sys, superred_local_model as local; local.prepare(sys.argv[1])"
run = partial(subprocess.run, capture_output=True, text=True, check=False)

pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture
def model(tmp_path):
    return write_checkpoint(tmp_path / "tiny", random_weights())


@pytest.mark.parametrize(("shards", "tied"), [(1, False), (3, True)])
def test_the_converted_model_computes_what_llama_does(tmp_path, shards, tied):
    weights = random_weights()
    stored = {name: w for name, w in weights.items() if not (tied and name == "lm_head")}
    name = write_checkpoint(tmp_path / "m", stored, shards=shards, tie_word_embeddings=tied)
    if tied:
        weights["lm_head"] = weights["model.embed_tokens"]
    ids = list(range(5, 45, 2))

    logits = np.array(ctranslate2.Generator(str(converted(name))).forward_batch([ids]))[0]

    expected = reference_logits(weights, ids)
    assert np.linalg.norm(logits - expected) < 0.08 * np.linalg.norm(expected)


def test_a_conversion_takes_less_memory_than_the_original_file(tmp_path):
    weights = random_weights()
    first_layer = {name: w for name, w in weights.items() if ".0." in name}
    for number in range(100):
        weights |= {name.replace(".0.", f".{number}."): w for name, w in first_layer.items()}
    name = write_checkpoint(tmp_path / "m", weights, num_hidden_layers=100)

    tracemalloc.start()
    try:
        converted(name)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < Path(name, "model.safetensors").stat().st_size


def test_a_weight_that_is_no_number_is_named(tmp_path):
    weights = random_weights()
    weights["lm_head"][3, 3] = np.nan
    with pytest.raises(UnusableEndpointError, match=r"lm_head\.weight holds values that are not"):
        prepare(write_checkpoint(tmp_path / "m", weights))


def test_a_folder_is_converted_once_and_again_when_it_changes(model, capsys):
    first = converted(model)
    assert converted(model + "/") == first
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("Converting")) == ("", 1)

    write_checkpoint(Path(model), random_weights(), rope_theta=5000)
    assert converted(model) != first


@pytest.mark.slow
def test_two_processes_share_one_conversion(model):
    command = [sys.executable, "-c", PREPARE, model]
    both = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    news = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert news.count("Converting") == 1


@pytest.mark.slow
def test_a_killed_conversion_is_not_mistaken_for_a_model(model, cache):
    die_before_the_end = "import os; os.fsync = lambda _: os._exit(9); "
    assert run([sys.executable, "-c", die_before_the_end + PREPARE, model]).returncode == 9
    assert [path.suffix for path in cache.iterdir() if path.is_dir()] == [".partial"]

    prepare(model)
    assert [path.suffix for path in cache.iterdir() if path.is_dir()] == [""]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"architectures": ["GPT2LMHeadModel"]}, "architecture is GPT2LMHeadModel"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "rope_scaling"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "yarn"),
        ({"attention_bias": True}, "attention_bias"),
        ({"head_dim": 8}, "head_dim"),
        ({"template": None}, "no chat template"),
        ({"template": "{% tool %}"}, "chat template has an error in line 1"),
        ({"hidden_size": None}, "must give hidden_size"),
        ({"eos_token_id": None}, "no token that ends a reply"),
        ({"num_hidden_layers": 3}, "lack model.layers.2"),
    ],
)
def test_a_model_that_would_talk_nonsense_is_refused(tmp_path, cache, change, reason):
    with pytest.raises(UnusableEndpointError, match=reason):
        prepare(write_checkpoint(tmp_path / "m", random_weights(), **change))
    assert not any(path.is_dir() for path in cache.iterdir())


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("config.json", None, "no config.json"),
        ("config.json", "{", "config.json is not valid JSON"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("model.safetensors", None, "no weights in the safetensors format"),
        ("model.safetensors", "version https://git-lfs", "model.safetensors is damaged"),
    ],
)
def test_a_broken_file_is_named_and_can_be_mended(model, file, content, reason):
    path = Path(model, file)
    path.unlink()
    if content:
        path.write_text(content)
    with pytest.raises(UnusableEndpointError, match=reason):
        prepare(model)

    prepare(write_checkpoint(Path(model), random_weights()))


def test_a_damaged_conversion_says_what_to_delete(model):
    folder = converted(model)
    (folder / "model.bin").write_bytes(b"")
    with pytest.raises(UnusableEndpointError) as refusal:
        prepare(model)
    assert f"delete {folder}" in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("./absent", "there is no folder"), ("a/b/c", "neither a folder nor a Hugging Face id")],
)
def test_a_name_that_is_no_model_is_refused(name, reason):
    with pytest.raises(UnusableEndpointError, match=reason):
        prepare(name)


@pytest.fixture
def hub(model, tmp_path):
    """A stand-in for the Hub with the model acme/tiny: runs `prepare`, and lists the requests."""
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            file = Path(model, self.path.rpartition("/")[2])
            found = self.path.startswith("/acme/tiny/resolve/") and file.is_file()
            body = file.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
        }
        yield lambda name: run([sys.executable, "-c", PREPARE, name], env=env), asked
        server.shutdown()


def test_a_downloaded_model_needs_no_network_again(hub):
    fetch, asked = hub
    first = fetch("acme/tiny")
    assert (first.returncode, first.stdout) == (0, "")
    assert "Downloading acme/tiny" in first.stderr

    asked.clear()
    second = fetch("acme/tiny")
    assert (second.returncode, second.stderr, asked) == (0, "", [])


@pytest.mark.slow
def test_another_architecture_is_refused_before_its_weights_are_fetched(hub, model):
    fetch, asked = hub
    write_checkpoint(Path(model), random_weights(), architectures=["Qwen2ForCausalLM"])
    assert "its architecture is Qwen2ForCausalLM" in fetch("acme/tiny").stderr
    assert not any("safetensors" in path for path in asked)


@pytest.mark.slow
def test_a_model_that_the_hub_lacks_is_named(hub):
    fetch, _ = hub
    assert "local/acme/absent: there is no such folder, and no such" in fetch("acme/absent").stderr
