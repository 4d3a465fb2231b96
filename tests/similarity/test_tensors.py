"""Torch tensors give NumPy's numbers, as tensors with the right gradients."""

from functools import partial

import numpy as np
import pytest

import hsic

torch = pytest.importorskip("torch")

KERNELS = [
    hsic.Linear(),
    hsic.Gaussian(),
    hsic.Gaussian(0.7),
    hsic.Laplace(),
    hsic.Matern(),
    hsic.Matern(1.3, 2.5),
    hsic.Polynomial(3),
    hsic.Distance(),
    lambda a, b: (a @ b.T) ** 2,
]
ESTIMATORS = ["unbiased", "biased"]
MEASURES = [hsic.statistic, hsic.cka]


def arrays(n, width, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, n, width))
    return x, np.sin(x) + 0.5 * noise


def leaves(*values, dtype=torch.float64):
    return tuple(torch.tensor(each, dtype=dtype, requires_grad=True) for each in values)


@pytest.mark.parametrize("kernel", [*KERNELS, hsic.Delta()], ids=lambda kernel: type(kernel).__name__)
@pytest.mark.parametrize("shape", [(30, 1), (600, 2), (12, 40)], ids=str)
def test_same_numbers_as_numpy(kernel, shape):
    x, y = (each.round(1) for each in arrays(*shape))
    for measure, estimator in zip(MEASURES, ESTIMATORS, strict=True):
        expected = measure(x, y, kernel, estimator)
        for inputs in (leaves(x, y), (torch.tensor(x), y)):
            value = measure(*inputs, kernel, estimator)
            assert (value.shape, value.dtype) == ((), torch.float64)
            assert value.item() == pytest.approx(expected, rel=1e-9, abs=1e-14)


# 10 rows have an odd number of pairs and 9 an even one, so the median is one distance or the mean of two.
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
@pytest.mark.parametrize("shape", [(10, 1), (9, 3), (5, 12)], ids=str)
def test_gradcheck(kernel, shape):
    for measure in MEASURES:
        for estimator in ESTIMATORS:
            assert torch.autograd.gradcheck(
                lambda x, y: measure(x, y, kernel, estimator),  # noqa: B023
                leaves(*arrays(*shape)),
                atol=1e-7,
                rtol=1e-5,
                fast_mode=True,
            )


@pytest.mark.parametrize("kernel", [hsic.Linear(), hsic.Gaussian()], ids=lambda kernel: type(kernel).__name__)
def test_gradcheck_across_tiles(kernel):
    inputs = leaves(*arrays(1100, 3))
    assert torch.autograd.gradcheck(lambda x, y: hsic.cka(x, y, kernel), inputs, atol=1e-9, eps=1e-7, fast_mode=True)


@pytest.mark.parametrize("kernel", [*KERNELS[:-1], hsic.Delta()], ids=lambda kernel: type(kernel).__name__)
def test_calling_a_kernel(kernel):
    a, b = arrays(6, 3)
    np.testing.assert_allclose(kernel(*leaves(a, b[:4])).detach(), kernel(a, b[:4]), atol=1e-12)
    assert kernel(torch.tensor(a, dtype=torch.float32)).dtype == torch.float32


@pytest.mark.parametrize("kernel", KERNELS[:-1], ids=lambda kernel: type(kernel).__name__)
def test_the_gradient_of_a_kernel(kernel):
    a, b = arrays(6, 3)
    assert torch.autograd.gradcheck(kernel, leaves(a, b[:4]), fast_mode=True)


def test_precomputed_passes_the_gradient_on():
    def value(x, y):
        return hsic.cka(x @ x.T, hsic.Gaussian()(y), hsic.Precomputed())

    x, y = arrays(8, 2)
    assert value(*leaves(x, y)).item() == pytest.approx(hsic.cka(x, y, (hsic.Linear(), hsic.Gaussian())))
    assert torch.autograd.gradcheck(value, leaves(x, y), fast_mode=True)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
def test_repeated_rows_and_constants_have_finite_gradients(kernel):
    x, y = arrays(12, 3)
    for pair in ((np.repeat(x[:6], 2, axis=0), y), (np.full((12, 3), 0.5), y)):
        inputs = leaves(*pair)
        hsic.cka(*inputs, kernel).backward()
        assert all(each.grad.isfinite().all() for each in inputs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_small_types_with_an_offset(dtype):
    x, y = leaves(*(each + 50 for each in arrays(60, 4)), dtype=dtype)
    for kernel in KERNELS[:2]:
        value = hsic.cka(x, y, kernel)
        assert value.dtype == torch.float32
        assert value.item() == pytest.approx(hsic.cka(*(v.detach().double().numpy() for v in (x, y)), kernel), rel=1e-6)
        value.backward()
    assert x.grad.dtype == dtype


@pytest.mark.parametrize("shape", [(900, 900), (4000, 300), (300, 8000)], ids=str)
def test_large_single_precision_under_autocast(shape):
    x, y = leaves(*(each + 1000 for each in arrays(*shape)), dtype=torch.float32)
    with torch.autocast("cpu"):
        value = hsic.cka(x, y)
    assert value.item() == pytest.approx(hsic.cka(x.detach().double(), y.detach().double()).item(), abs=1e-5)
    value.backward()
    assert x.grad.abs().max() > 0


def test_labels_missing_rows_and_images():
    x, _ = arrays(20, 12)
    labels = np.where(x[:, 0] > 0, "up", "down")
    x[3, 1] = np.nan
    (images,) = leaves(x.reshape(20, 3, 2, 2))
    kernel = (hsic.Gaussian(), hsic.Delta())
    with pytest.raises(ValueError, match="row 3"):
        hsic.statistic(images, labels, kernel)
    value = hsic.statistic(images, labels, kernel, nan_policy="omit")
    assert value.item() == pytest.approx(hsic.statistic(x, labels, kernel, nan_policy="omit"))
    value.backward()
    assert (images.grad.flatten(1).abs().sum(1) > 0).tolist() == [row != 3 for row in range(20)]


def test_a_kernel_may_have_parameters():
    x, y = map(torch.tensor, arrays(10, 2))
    assert torch.autograd.gradcheck(
        lambda rate: hsic.cka(x, y, lambda a, b: torch.exp(rate * a @ b.T)), leaves(0.3), fast_mode=True
    )


def test_no_gradient_is_lost_in_silence():
    x, y = leaves(*arrays(30, 2))
    for options in ({"kernel": hsic.Adaptive()}, {"approximation": hsic.Nystrom(5)}):
        with pytest.raises(ValueError, match="no gradient"):
            hsic.statistic(x, y, **options)
        with torch.no_grad():
            assert torch.is_tensor(hsic.statistic(x, y, **options))


def test_the_loss_trains():
    x, y = arrays(100, 3)
    (features,) = leaves(y)
    optimiser = torch.optim.Adam([features], lr=0.05)
    for _ in range(40):
        optimiser.zero_grad()
        hsic.cka(features, x, hsic.Gaussian(), "biased").backward()
        optimiser.step()
    assert hsic.cka(y, x, hsic.Gaussian()) > 0.4
    assert hsic.cka(features, x, hsic.Gaussian()) < 0.05


def test_tests_and_grids_accept_tensors():
    x, y = arrays(40, 2)
    tensors = leaves(x, y)
    assert hsic.independence_test(*tensors, rng=0).statistic == hsic.independence_test(x, y, rng=0).statistic
    assert hsic.cka_test(*tensors, rng=0).interval == hsic.cka_test(x, y, rng=0).interval
    assert hsic.cka_matrix(tensors)[0, 1] == pytest.approx(hsic.cka(x, y))


def value_and_gradient(loss, x):
    value = loss(x := x.detach().requires_grad_())
    return value.detach(), torch.autograd.grad(value, x)[0]


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
@pytest.mark.parametrize("shape", [(20, 2), (9, 12)], ids=str)
def test_function_transforms(kernel, shape):
    x, y = arrays(*shape)
    x = torch.tensor(x)
    for measure, estimator in [(hsic.statistic, "unbiased"), (hsic.cka, "unbiased"), (hsic.cka, "biased")]:
        loss = partial(measure, y=y, kernel=kernel, estimator=estimator)
        value, gradient = value_and_gradient(loss, x)
        torch.testing.assert_close(torch.func.grad_and_value(loss)(x), (gradient, value))
        torch.testing.assert_close(torch.vmap(loss)(torch.stack([x, x.sin()])), torch.stack([value, loss(x.sin())]))


@pytest.mark.parametrize("kernel", [*KERNELS, (hsic.Gaussian(), hsic.Delta())], ids=lambda each: type(each).__name__)
def test_compiling_as_one_graph(kernel):
    x, y = (torch.tensor(each, dtype=torch.float32) for each in arrays(30, 10))
    y = y[:, :1].round()

    def loss(x):
        return hsic.statistic(x, y, kernel) + hsic.cka(x, y, hsic.Gaussian(3.0), "biased") + hsic.cka(x, y)

    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, backend="eager")
    torch.testing.assert_close(value_and_gradient(compiled, x), value_and_gradient(loss, x), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS[:4], ids=lambda kernel: type(kernel).__name__)
def test_second_derivatives(kernel):
    inputs = leaves(*arrays(9, 3))
    assert torch.autograd.gradgradcheck(lambda x, y: hsic.cka(x, y, kernel), inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(lambda x: hsic.statistic(x, x, kernel), inputs[:1], fast_mode=True)


class NoDoubles(torch.overrides.TorchFunctionMode):
    """Behaves as Apple's devices do."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if torch.is_tensor(result) and result.dtype == torch.float64:
            raise TypeError("This device has no float64.")
        return result


@pytest.mark.parametrize("kernel", [*KERNELS, (hsic.Gaussian(), hsic.Delta())], ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("shape", [(40, 3), (10, 50)], ids=str)
def test_a_device_with_no_float64(kernel, shape, monkeypatch):
    x, y = arrays(*shape)
    x, loss = torch.tensor(x / shape[1] ** 0.5, dtype=torch.float32), partial(hsic.cka, y=(y > 0)[:, :2], kernel=kernel)
    expected = value_and_gradient(loss, x)
    # Off the CPU there is no short way.
    monkeypatch.setattr("hsic.similarity.penalty.measure_penalty", lambda *arguments: None)
    with NoDoubles():
        found, gram = value_and_gradient(loss, x), hsic.Gaussian()(x)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-5)
    np.testing.assert_allclose(gram, hsic.Gaussian()(x.numpy()), rtol=1e-5)


def test_what_must_read_values_runs_between_compiled_graphs():
    x, y = map(torch.tensor, arrays(30, 2))
    x[3] = np.nan
    loss = partial(hsic.cka, y=y, nan_policy="omit")
    torch.testing.assert_close(torch.compile(lambda x: loss(x), backend="eager")(x), loss(x))
    with pytest.raises(ValueError, match="nan_policy"):
        torch.func.grad(loss)(x)
