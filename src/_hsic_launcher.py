"""Starts the `hsic` command. It lies outside the package so that it can answer Ctrl-C while the package is imported."""

import signal
import sys


def main() -> int:
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        from hsic import cli

        return cli.main()
    except BaseException:
        # A compiled library reports an interruption as an error of its own, such as an ImportError.
        if not interrupted:
            raise
        if sys.stderr:
            print("hsic: stopped.", file=sys.stderr)
        return 130
