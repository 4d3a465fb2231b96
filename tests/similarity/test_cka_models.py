"""The helper that compares two torch modules."""

import numpy as np
import pytest

import hsic

torch = pytest.importorskip("torch")
nn = torch.nn


@pytest.fixture
def images():
    return torch.randn(66, 2, 5, 5, generator=torch.Generator().manual_seed(0))


def network(seed):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        parts = nn.Conv2d(2, 3, 3), nn.ReLU(inplace=True), nn.BatchNorm2d(3), nn.Dropout(), nn.Flatten()
        return nn.Sequential(*parts, nn.Linear(27, 4))


def state(model):
    return [(each.training, len(each._forward_hooks)) for each in model.modules()]


def test_grid_of_two_models(images):
    a, b = network(0), network(1)
    a[2].eval()
    before = state(a), state(b)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(images, torch.arange(66)), batch_size=32)
    grid = hsic.cka_models(a, b, loader, ["0", "5"], "*")
    assert (state(a), state(b)) == before
    assert b[2].num_batches_tracked == 0
    assert (grid.rows, grid.columns) == (("0", "5"), tuple("012345"))
    a.eval(), b.eval()
    expected = hsic.cka_matrix([a[0](images), a(images)], [b[: i + 1](images) for i in range(6)])
    np.testing.assert_allclose(grid, expected, atol=1e-6)


def test_one_model_twice_with_a_shared_layer(images):
    relu = nn.ReLU()
    model = nn.Sequential(nn.Flatten(), relu, nn.Linear(50, 40), relu)
    grid = hsic.cka_models(model, model, iter(images.split(32)), "1")
    assert grid.rows == ("1 (1)", "1 (2)")
    assert grid.values.diagonal() == pytest.approx([1, 1])


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([nn.GRU(1, 6, batch_first=True), nn.GRU(6, 6, batch_first=True)])

    def forward(self, values):
        for block in self.blocks:
            values = block(values)[0]
        return values


def test_mappings_tuples_and_pooling(images):
    model, batches = Tokens(), [{"values": images.reshape(66, -1, 1)[:, :length]} for length in (3, 5)]
    grid = hsic.cka_models(model, model, batches, "blocks.*", pool=lambda output, batch: output.mean(1))
    means = [
        torch.cat([run(each["values"]).mean(1) for each in batches]) for run in (lambda v: model.blocks[0](v)[0], model)
    ]
    assert grid[0, 1] == pytest.approx(hsic.cka(*means).item(), abs=1e-6)
    own = hsic.cka_models(model, model, batches[:1], "blocks.0", forward=lambda net, batch: net(2 * batch["values"]))
    assert own.n == 66
    with pytest.raises(ValueError, match="pool over the axis"):
        hsic.cka_models(model, model, batches, "blocks.*")
    with pytest.raises(ValueError, match="did not run"):
        hsic.cka_models(model, model, batches, "blocks")
    with pytest.raises(ValueError, match=r"no layer that matches 'block\.0'.*'blocks\.0'"):
        hsic.cka_models(model, model, batches, ["blocks.1", "block.0"])


def test_an_error_leaves_the_models_as_they_were(images):
    model = network(0)
    before = state(model)
    with pytest.raises(RuntimeError):
        hsic.cka_models(model, model, [images, images[:, :1]], "0")
    assert state(model) == before


def test_progress_bar(images, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    for progress in (True, False):
        hsic.cka_models(network(0), network(1), images.split(32), "0", progress=progress)
        assert ("Running the models" in capsys.readouterr().err) == progress


class Recurrent(nn.Module):
    """Takes examples first, whichever way its layers work."""

    def __init__(self, batch_first):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.lstm, self.head = nn.LSTM(5, 6, batch_first=batch_first), nn.Linear(6, 3)

    def forward(self, values):
        return self.head(self.lstm(values if self.lstm.batch_first else values.transpose(0, 1))[0])


@pytest.mark.parametrize("size", [10, 6, 16])
def test_layers_that_put_time_first(images, size):
    batches = images.reshape(66, 10, 5).split(size)
    grid = hsic.cka_models(Recurrent(True), Recurrent(False), batches, ["lstm", "head"])
    assert (grid.n, grid.values.diagonal()) == (66, pytest.approx([1, 1]))


def test_time_steps_are_never_taken_for_examples(images):
    batches, model = images.reshape(66, 10, 5)[:60].split(10), Recurrent(False)
    with pytest.raises(ValueError, match="Which axis"):
        hsic.cka_models(model, model, batches, "lstm", pool=lambda output, batch: output.mean(1))
    bare = nn.Sequential(model.lstm)
    with pytest.raises(ValueError, match="Which axis"):
        hsic.cka_models(bare, bare, batches, "0")
    assert hsic.cka_models(bare, bare, batches, "0", pool=lambda output, batch: output.mean(0)).n == 60


def test_a_transformer_with_a_padding_mask(images):
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(10, 2, 16, batch_first=True), 2)
    tokens, padding = images.reshape(66, 5, 10), torch.arange(5) > torch.arange(66)[:, None] % 4
    batches = [{"src": tokens[rows], "src_key_padding_mask": padding[rows]} for rows in torch.arange(66).split(22)]
    grid = hsic.cka_models(
        model, model, batches, "layers.*", pool=lambda output, batch: output[~batch["src_key_padding_mask"]]
    )
    first = model.eval().layers[0](tokens, src_key_padding_mask=padding)
    second = model.layers[1](first, src_key_padding_mask=padding)
    assert grid[0, 1] == pytest.approx(hsic.cka(first[~padding], second[~padding]).item(), abs=1e-5)
    assert hsic.cka_models(model, model, batches, "layers.*").n == 66
    assert torch.backends.mha.get_fastpath_enabled()
