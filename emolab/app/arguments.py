"""Parse the command line into a command, flags and Hydra overrides."""

import argparse
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from emolab import catalog
from emolab.app.help import COMMANDS, command_settings
from emolab.errors import UserError, unknown

COMMANDS_WITH_RUN_NAMES = ("compare", "explain")


@dataclass(frozen=True)
class Arguments:
    command: str
    overrides: list[str]
    #: The names or ids of the runs for `compare` or `explain`.
    names: list[str]
    multirun: bool
    help: bool
    version: bool
    show_config: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. Settings are written key=value; see --help.")


def parse(words: Sequence[str]) -> Arguments:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--version", action="store_true")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("--resolve", action="store_true")  # accepted as in Hydra; it is always on
    parser.add_argument("-cd", "--config-dir", action="append", default=[])
    parser.add_argument("rest", nargs="*")
    flags = parser.parse_intermixed_args(words)
    _add_config_folders(flags.config_dir)

    rest, command = flags.rest, "run"
    if rest and "=" not in rest[0] and not rest[0].startswith("~"):
        command, *rest = rest
        if command not in COMMANDS:
            raise unknown("command", command, COMMANDS)
    if flags.multirun and command != "run":
        raise UserError(f"-m sweeps evaluations; {command} takes one value for each setting.")
    names = _run_names(command, rest) if command in COMMANDS_WITH_RUN_NAMES else []
    overrides = [word for word in rest if word not in names]
    for word in overrides:
        if "=" not in word and not word.startswith("~"):
            raise UserError(f"'{word}' is not key=value. Put quotes around a value with spaces.")
    return Arguments(
        command, overrides, names, flags.multirun, flags.help, flags.version, bool(flags.cfg)
    )


def _run_names(command: str, words: list[str]) -> list[str]:
    """A run name may contain =, so it is any word that is not one of the command's settings."""
    setting = re.compile(rf"[+~]*({'|'.join(command_settings(command))})(\.[^=/]+)?=")
    return [word for word in words if not (setting.match(word) or re.match(r"\++\w+=", word))]


def _add_config_folders(folders: list[str]) -> None:
    """Add them to the environment, so that a launcher's jobs find them too."""
    for folder in folders:
        if not Path(folder).expanduser().is_dir():
            raise UserError(f"--config-dir: there is no folder {folder}.")
        if os.pathsep in folder:
            raise UserError(f"--config-dir: the path must not contain '{os.pathsep}'. Rename it.")
    if folders:
        known = [*map(str, catalog.user_folders()), *folders]
        os.environ["EMOLAB_CONF"] = os.pathsep.join(known)
    # As under `python -m`, a `_target_` may name a module in the current folder.
    catalog.allow_imports([Path.cwd()])
