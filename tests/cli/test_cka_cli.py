"""`hsic cka` on files as they are saved."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import hsic
from hsic.cli import main


@pytest.fixture
def layers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stack = np.random.default_rng(0).normal(size=(3, 30, 6)).cumsum(axis=0).astype(np.float32)
    named = dict(zip(("block.1", "block.2", "block.10"), stack, strict=True))
    np.savez_compressed("a.npz", **named)
    save_file(named, "b.safetensors")
    np.save("one.npy", np.asfortranarray(stack[0].reshape(30, 2, 3).astype(">f8")))
    np.save("stack.npy", stack)
    return named


def run(capsys, command):
    assert main(["cka", *command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_every_format(layers, capsys):
    expected = hsic.cka_matrix(layers).values
    grid = run(capsys, "a.npz b.safetensors")
    assert grid["rows"] == grid["columns"] == list(layers)
    np.testing.assert_allclose(grid["values"], expected)
    np.testing.assert_allclose(run(capsys, "one.npy a.npz")["values"], expected[:1])
    np.testing.assert_allclose(run(capsys, "stack.npy --stacked")["values"], expected)
    np.testing.assert_allclose(
        run(capsys, "a.npz --layers-a block.1* --layers-b block.2")["values"], expected[::2, 1:2]
    )


def test_options_reach_the_library(layers, capsys):
    grid = run(capsys, "a.npz --kernel gaussian --estimator biased --confidence-level 0.9 --permutations 99 --seed 3")
    expected = hsic.cka_matrix(layers, None, hsic.Gaussian(), "biased", confidence_level=0.9, n_resamples=99, rng=3)
    assert grid == expected.to_dict()


def test_bfloat16(layers, capsys):
    bits = layers["block.1"].view(np.uint32)
    data = (bits >> 16).astype("<u2").tobytes()
    header = json.dumps({"h": {"dtype": "BF16", "shape": [30, 6], "data_offsets": [0, len(data)]}}).encode()
    Path("half.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + data)
    expected = hsic.cka_matrix((bits & 0xFFFF0000).view(np.float32), layers)
    np.testing.assert_allclose(run(capsys, "half.safetensors a.npz")["values"], expected)


def test_text_and_picture(layers, capsys):
    assert main(["cka", "a.npz", "b.safetensors", "--plot", "grid.png"]) == 0
    assert "1.000" in capsys.readouterr().out
    assert Path("grid.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("objects.npy", "never unpickled"),
        ("objects.npz", "never unpickled"),
        ("pickle.npy", "never unpickled"),
        ("model.pt", "is not a .npy"),
        ("absent.npy", "no file"),
        ("cut.npz", "cannot be read"),
        ("cut.npy", "cannot be read"),
        ("cut.safetensors", "cannot be read"),
        ("extras.npz", "--layers-a"),
        ("a.npz stack.npy", "--stacked"),
        ("a.npz --layers-a head", "no layer that matches"),
        ("a.npz --kernel adaptive", "fixed kernel"),
        ("a.npz --plot nowhere/grid.png", "no folder"),
    ],
)
def test_bad_input_gets_a_message(layers, capsys, monkeypatch, command, message):
    np.save("objects.npy", np.array([{}] * 5))
    np.savez("objects.npz", layer=np.array([{}] * 5))
    np.savez("extras.npz", epoch=3, **layers)
    Path("pickle.npy").write_bytes(pickle.dumps(layers))
    for name in ("a.npz", "one.npy", "b.safetensors"):
        Path(name).with_stem("cut").write_bytes(Path(name).read_bytes()[:-50])
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("unpickled"))
    assert main(["cka", *command.split()]) == 1
    assert message in capsys.readouterr().err
