"""The `hsic` command. It reads files and prints results, and holds no statistics."""

import sys
from collections.abc import Sequence

from cyclopts import App

from hsic.cli.streams import discard_unwritten, prepare_streams
from hsic.cli.terminal import progress_bar, say
from hsic.runtime.remedies import message_of

app = App(
    name="hsic",
    help="Are these variables dependent, how strongly, and at what scale?",
    result_action="return_none",
    suppress_keyboard_interrupt=False,
)
app.command("hsic.cli.test:test", name="test", help="Test whether columns of a table are dependent.")
app.command("hsic.cli.scan:scan", name="scan", help="Show the evidence for dependence at many bandwidths.")
app.command("hsic.cli.screen:screen", name="screen", help="Find the dependent pairs of columns in a table.")
app.command("hsic.cli.lags:lags", name="lags", help="Find the lags at which time series are related.")
app.command("hsic.cli.compare:compare", name="compare", help="Test whether tables differ, and in which columns.")
app.command("hsic.cli.sensitivity:sensitivity", name="sensitivity", help="Find the inputs that matter to an output.")
app.command("hsic.cli.explore:explore", name="explore", help="Explore HSIC in a browser, on examples or your table.")
app.command("hsic.cli.cka:cka", name="cka", help="Compare two networks' layers, by linear CKA by default.")
app.command("hsic.cli.sample:sample", name="sample", help="Write example data.")


def main(arguments: Sequence[str] | None = None) -> int:
    prepare_streams()
    try:
        with progress_bar():
            app(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted.
        pass
    except (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError) as error:
        say("hsic: " + message_of(error))
        return 1
    except KeyboardInterrupt:
        print("hsic: stopped.", file=sys.stderr)
        return 130
    finally:
        discard_unwritten()
    return 0
