"""The command with standard streams that do not work, and with Ctrl-C before it has started."""

import json
import subprocess
import sys

import pytest

from hsic.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")


@pytest.fixture
def shell(tmp_path):
    main(["sample", "circle", "--output", str(tmp_path / "circle.csv")])

    def run(arguments):
        command = ["sh", "-c", f'"$0" -m hsic {arguments}', sys.executable]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_the_result_survives_a_useless_standard_error(shell, redirection):
    done = shell(f"test circle.csv -x x -y y --json {redirection}")
    assert (done.returncode, json.loads(done.stdout)["reject"]) == (0, True)


def test_a_file_is_written_with_standard_output_closed(shell, tmp_path):
    done = shell("sample circle --output again.csv >&-")
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "circle.csv").read_text()


def test_a_full_standard_output_gets_one_message(shell):
    done = shell("sample circle -n 5 >/dev/full")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


def test_ctrl_c_during_imports():
    script = (
        "import signal, sys, _hsic_launcher\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'numpy' and signal.raise_signal(2))\n"
        "sys.exit(_hsic_launcher.main())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (130, "hsic: stopped.\n")
