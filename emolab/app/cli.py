"""The entry point: runs a command, and prints user errors without a traceback."""

import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack

import emolab
from emolab._runtime import files
from emolab._runtime.interrupts import interruptible
from emolab.app.arguments import Arguments, parse
from emolab.app.help import command_settings, help_text
from emolab.app.messages import short_message


def main(words: Sequence[str] | None = None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may not cover every label
        sys.stdout.reconfigure(errors="backslashreplace")
    # The libraries create about a million long-lived objects on import. At the default threshold,
    # the garbage collector would spend a second scanning them.
    gc.set_threshold(200_000)
    try:
        with interruptible():
            status = dispatch(sys.argv[1:] if words is None else words)
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except Exception as error:
        if not (message := short_message(error)):
            raise
        print(f"Error: {message}", file=sys.stderr)
        status = 1
    except KeyboardInterrupt:
        print(
            "Interrupted. Extracted features, finished runs and trials are kept.", file=sys.stderr
        )
        status = 130
    # Skip the collection at exit too, unless Triton is loaded: it prints each uncollected object.
    if "triton" not in sys.modules:
        gc.freeze()
    sys.exit(status)


def dispatch(words: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    arguments = parse(words)
    if arguments.version:
        print(f"emolab {emolab.__version__}")
    elif arguments.help:
        print(help_text(arguments.command))
    elif arguments.show_config:
        importlib.import_module("emolab.app.config.composition").show(arguments)
    else:
        return _run_command(arguments)
    return 0


def _run_command(arguments: Arguments) -> int:
    # The commands' libraries take seconds to load, so only what is needed is imported.
    command = importlib.import_module(f"emolab.app.commands.{arguments.command}")
    with ExitStack() as stack:
        stack.callback(files.write_guards.clear)
        if "out" in command_settings(arguments.command):
            from emolab.app.outputs import record_inputs

            stack.enter_context(record_inputs())
        return command.main(arguments) or 0
