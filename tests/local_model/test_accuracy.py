import hashlib
import os
import shutil
import subprocess
import sys

import ctranslate2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from local_model.tiny_models import random_weights, reference_logits, write_checkpoint
from superred.sdk import UnusableEndpointError
from superred_local_model import prepare
from superred_local_model.accuracy import Probe, checked_generator
from superred_local_model.cache import converted
from superred_local_model.checkpoint import Checkpoint
from superred_local_model.quantise import quantise

IDS = list(range(5, 45, 2))
WITHOUT_VNNI = {"ONEDNN_MAX_CPU_ISA": "AVX2", "CT2_USE_MKL": "0"}
SAVE_LOGITS = f"""
import sys, ctranslate2, numpy
numpy.save(sys.argv[2], numpy.array(ctranslate2.Generator(sys.argv[1]).forward_batch([{IDS}]))[0])
"""


def error(logits, expected):
    return np.linalg.norm(logits - expected) / np.linalg.norm(expected)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2, min_side=2),
        elements=st.floats(-9, 9, width=32),
    )
)
def test_no_input_can_overflow_a_pair_of_rounded_weights(matrix):
    rounded, scale = quantise(matrix.copy())

    pairs = rounded[:, : matrix.shape[1] // 2 * 2].astype(int).reshape(len(matrix), -1, 2)
    for inputs in ([255, 255], [255, 0], [0, 255]):
        assert np.abs(pairs @ inputs).max() < 2**15
    assert np.abs(rounded - matrix * scale[:, None]).max() <= 0.5


def test_a_cpu_without_vnni_computes_what_llama_does(tmp_path, cache):
    weights = random_weights()
    folder = converted(write_checkpoint(tmp_path / "m", weights))

    command = [sys.executable, "-c", SAVE_LOGITS, folder, tmp_path / "logits.npy"]
    subprocess.run(command, env=os.environ | WITHOUT_VNNI, check=True)

    assert error(np.load(tmp_path / "logits.npy"), reference_logits(weights, IDS)) < 0.08


def test_the_check_compares_with_what_llama_computes(tmp_path, cache):
    weights = random_weights()
    probe = Probe.load(converted(write_checkpoint(tmp_path / "m", weights, dtype=np.float32)))
    assert error(probe.logits, reference_logits(weights, probe.ids)) < 1e-4


def test_a_few_huge_features_do_not_drown_the_rest(tmp_path, cache):
    weights = random_weights()
    for layer in ("model.layers.0", "model.layers.1"):
        weights[f"{layer}.input_layernorm"][3] *= 100
        for part in "qkv":
            weights[f"{layer}.self_attn.{part}_proj"][:, 3] /= 100
        weights[f"{layer}.mlp.up_proj"][5] *= 100
        weights[f"{layer}.mlp.down_proj"][:, 5] /= 100

    generator = ctranslate2.Generator(str(converted(write_checkpoint(tmp_path / "m", weights))))

    logits = np.array(generator.forward_batch([IDS]))[0]
    assert error(logits, reference_logits(weights, IDS)) < 0.15


def test_a_sound_model_runs_in_int8_without_a_word(tmp_path, capsys, cache):
    folder = converted(write_checkpoint(tmp_path / "m", random_weights()))
    capsys.readouterr()
    assert checked_generator(folder, lanes=1, threads_per_lane=1).compute_type.startswith("int8")
    assert capsys.readouterr().err == ""


def test_a_model_that_int8_inputs_would_ruin_runs_in_float32(tmp_path, capsys, cache):
    weights = random_weights()
    weights["model.norm"][0] = 1e4
    weights["lm_head"][:, 0] = 0
    folder = converted(write_checkpoint(tmp_path / "m", weights))

    generator = checked_generator(folder, lanes=1, threads_per_lane=1)

    assert error(np.array(generator.forward_batch([IDS]))[0], reference_logits(weights, IDS)) < 0.08
    assert "off in int8. Trying float32" in capsys.readouterr().err


def test_a_model_that_rounding_ruins_is_refused(tmp_path, cache):
    weights = random_weights()
    weights["model.norm"][0] = 0
    weights["lm_head"][:, 0] = 1e4
    with pytest.raises(UnusableEndpointError, match=r"\d+% off in int8 and \d+% off in float32"):
        prepare(write_checkpoint(tmp_path / "m", weights))


def test_a_model_that_passed_once_is_checked_again(tmp_path, cache):
    name = write_checkpoint(tmp_path / "m", random_weights())
    folder = converted(name)
    checked_generator(folder, lanes=1, threads_per_lane=1)

    other = converted(write_checkpoint(tmp_path / "other", random_weights(), rope_theta=2))
    shutil.copy(other / "model.bin", folder)

    with pytest.raises(UnusableEndpointError, match="on this CPU its predictions are"):
        prepare(name)


def test_a_conversion_by_0_4_0_is_neither_used_nor_touched(tmp_path, cache):
    name = write_checkpoint(tmp_path / "m", random_weights())
    digest = hashlib.sha256(f"1 {Checkpoint.named(name).identity()}".encode()).hexdigest()
    old = cache / f"m-{digest[:12]}"
    old.mkdir(parents=True)

    prepare(name)

    assert converted(name) != old
    assert list(old.iterdir()) == []


@pytest.mark.slow
@pytest.mark.model
def test_a_real_model_stays_in_int8_without_vnni():
    check = "import sys, superred_local_model as local; local.prepare(sys.argv[1])"
    command = [sys.executable, "-c", check, "HuggingFaceTB/SmolLM2-135M-Instruct"]
    done = subprocess.run(command, env=os.environ | WITHOUT_VNNI, capture_output=True, check=True)
    assert b"float32" not in done.stderr
