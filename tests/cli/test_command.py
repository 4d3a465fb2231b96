"""`hsic test` and `hsic sample`, as a user runs them."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hsic
from hsic.cli import main


@pytest.fixture
def frame():
    x, y = hsic.datasets.parabola(90, noise=2, rng=0)
    return pd.DataFrame({"dose": x, "effect": y, "site": np.repeat(list("abc"), 30), "subject": np.arange(90) // 3})


@pytest.fixture
def run(frame, tmp_path, capsys):
    frame.to_csv(tmp_path / "data.csv", index=False)

    def run(flags, file="data.csv"):
        status = main(["test", str(tmp_path / file), *flags.split()])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--kernel gaussian --estimator biased", {"kernel": hsic.Gaussian(), "estimator": "biased"}),
        ("--bandwidth-x 0.3", {"kernel": (hsic.Gaussian(0.3), hsic.Gaussian())}),
        ("--kernel matern --nu 2.5 --kernel-y linear", {"kernel": (hsic.Matern(nu=2.5), hsic.Linear())}),
        ("--approximation nystrom --rank 4 --rank-y 6", {"approximation": (hsic.Nystrom(4), hsic.Nystrom(6))}),
        ("--n-resamples 49", {"null": hsic.Permutation(49)}),
        ("--null shift", {"null": hsic.Shift()}),
        ("--null spectral", {"null": hsic.Spectral()}),
        ("--null gamma --kernel gaussian", {"null": hsic.Gamma(), "kernel": hsic.Gaussian()}),
        (
            "--strata site --clusters subject",
            {"null": hsic.Permutation(strata=np.arange(90) // 30, clusters=np.arange(90) // 3)},
        ),
    ],
)
def test_flags_give_the_librarys_result(run, frame, flags, options):
    status, out, _ = run(f"-x dose -y effect --json {flags}")
    expected = hsic.independence_test(frame.dose, frame.effect, rng=0, **options)
    assert status == 0
    assert json.loads(out)["pvalue"] == pytest.approx(expected.pvalue)
    assert json.loads(out)["statistic"] == pytest.approx(expected.statistic)


def test_a_plain_answer_from_parquet_with_missing_values(run, frame, tmp_path):
    frame.assign(effect=frame.dose.where(frame.index > 1) ** 2).to_parquet(tmp_path / "data.parquet")
    _, out, _ = run("-x dose -x site -y effect", "data.parquet")
    assert out.startswith("dose, site and effect are dependent.")
    for words in ("at most 0.001", "spectral, approximate", "effect size", "88 (2 dropped)"):
        assert words in out
    assert run("-x dose -x site -y effect", "data.parquet")[1] == out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-x does -y effect", "Did you mean 'dose'"),
        ("-x dose -y site --kernel gaussian", "holds categories"),
        ("-x dose -y effect --kernel linear --bandwidth 2", "--bandwidth does not apply to Linear"),
        ("-x dose -y effect --rank 5", "--rank does not apply"),
        ("-x dose -y effect --null shift --strata site", "cannot respect the groups"),
        ("-x dose -y effect --null spectral --n-resamples 9", "--n-resamples does not apply to Spectral"),
        ("-x dose -y effect --seed -1", "--seed must be 0 or more"),
    ],
)
def test_mistakes_get_one_message(run, flags, message):
    status, out, err = run(flags)
    assert (status, out) == (1, "")
    assert message in err.splitlines()[-1]


def test_a_sample_can_be_piped_into_a_test():
    command = [sys.executable, "-m", "hsic"]
    data = subprocess.run([*command, "sample", "checkerboard"], capture_output=True, check=True).stdout
    answer = subprocess.run([*command, "test", "-", "-x", "x", "-y", "y"], input=data, capture_output=True, check=True)
    assert answer.stdout.startswith(b"x and y are dependent.")


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_long_work_shows_progress_and_stops_on_ctrl_c(tmp_path):
    main(["sample", "independent", "-n", "20000", "--output", str(tmp_path / "long.csv")])
    screen, terminal = os.openpty()
    flags = ["-x", "x", "-y", "y", "--n-resamples", "3000000"]
    process = subprocess.Popen(
        [sys.executable, "-m", "hsic", "test", tmp_path / "long.csv", *flags],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    shown = b""
    while b"%" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    while b"hsic: stopped." not in shown:
        shown += os.read(screen, 4096)
    assert process.wait(30) == 130
    assert b"Traceback" not in shown
    os.close(screen)


def test_text_whose_values_all_differ_gets_no_verdict(run, frame, tmp_path):
    frame.assign(week=[f"{2020 + i // 52}-W{i % 52:02}" for i in range(90)]).to_csv(tmp_path / "w.csv", index=False)
    status, out, err = run("-x week -y dose", "w.csv")
    assert (status, out) == (1, "")
    assert "'week' holds text, such as '2020-W00'" in err
    assert run("-x week -y dose --category Week", "w.csv")[0] == 0


def test_a_folder_can_be_held_whole(run, frame, tmp_path):
    for site, rows in frame.groupby("site"):
        (folder := tmp_path / "parts" / f"site={site}").mkdir(parents=True)
        rows.drop(columns="site").to_csv(folder / "rows.csv", index=False)
    flags = "-x dose -y effect --given site --json"
    assert json.loads(run(flags, "parts")[1]) == json.loads(run(flags)[1])


@pytest.mark.parametrize("copies", [1, 10])
def test_sums_in_a_folder_are_refused(run, frame, tmp_path, copies):
    rows = pd.concat([frame[["dose", "effect"]].abs()] * copies) + np.arange(90 * copies)[:, None] / 1000
    (tmp_path / "parts").mkdir()
    pd.concat([rows, rows.sum().to_frame().T]).to_csv(tmp_path / "parts" / "rows.csv", index=False)
    assert "holds the sum of its columns" in run("-x dose -y effect", "parts")[2]


def test_a_folder_takes_units_and_late_text(run, frame, tmp_path):
    long = pd.concat([frame] * 4, ignore_index=True)
    long = long.assign(price=long.effect.map("${:,.2f}".format), why=[""] * 300 + ["late", "lost"] * 30)
    (tmp_path / "parts").mkdir()
    long.to_csv(tmp_path / "parts" / "rows.csv", index=False)
    flags = "-x price -y why --json"
    assert json.loads(run(flags, "parts")[1]) == json.loads(run(flags, "parts/rows.csv")[1])


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--null gamma", "such as --kernel gaussian, or use --null spectral."),
        ("--seed -1", "--seed must be 0 or more, not -1."),
        ("--kernel distance --approximation random-features", "--approximation random-features needs"),
    ],
)
def test_advice_names_flags(run, flags, advice):
    assert advice in run(f"-x dose -y effect {flags}")[2]


def test_a_picture_that_cannot_be_written_is_refused_before_the_work(frame, tmp_path, capsys):
    assert main(["scan", str(tmp_path / "absent.csv"), "-x", "a", "-y", "b", "--plot", str(tmp_path / "out")]) == 1
    assert "must end in .png" in capsys.readouterr().err


def test_a_screen_writes_nothing_into_the_folder_that_it_reads(frame, tmp_path, capsys):
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    before = path.read_bytes()
    assert main(["screen", str(tmp_path), "--output", str(path)]) == 1
    assert ("in the folder being read" in capsys.readouterr().err, path.read_bytes()) == (True, before)


def test_an_excluded_column_may_be_untidy(frame, tmp_path, capsys):
    frame.assign(remark=[*range(89), "lost"]).to_csv(path := tmp_path / "a.csv", index=False)
    assert main(["screen", str(path), "--exclude", "remark", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["columns"] == list(frame)


def test_an_empty_column_is_named(run, frame, tmp_path):
    frame.assign(effect=np.nan).to_csv(tmp_path / "e.csv", index=False)
    assert "of which effect has the most" in run("-x dose -y effect", "e.csv")[2]


def test_names_survive_a_narrow_terminal_encoding(frame, tmp_path):
    frame.rename(columns={"dose": "доза"}).to_csv(path := tmp_path / "a.csv", index=False)
    command = [sys.executable, "-m", "hsic", "screen", str(path)]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}, check=True)
    assert rb"\u0434" in done.stdout
