"""The text of `--help`. It is generated from the files of conf/, so it stays up to date."""

import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from emolab import catalog

CONFIG_GROUPS = (*catalog.CHOICES, "experiment")
_FOR_TRAINING = (
    "learner",
    *catalog.STEPS,
    "augmentation",
    "adaptation",
    "corpus_weights",
    "tuned_on",
)
_FOR_RUNS = (*_FOR_TRAINING, "seed", "name")
_FOR_FEATURES = ("features", "skip_bad_files", "bandwidth", "allow_confounds", "device")


class Command(NamedTuple):
    summary: str
    examples: tuple[str, ...]
    #: The config groups that it uses.
    groups: tuple[str, ...] = ()
    #: The settings of the shared config that it does not read.
    unread: tuple[str, ...] = ()


COMMANDS = {
    "run": Command(
        "Evaluate one configuration, or sweep several with -m. This is the default command.",
        (
            "                                  # the synthetic demo corpus",
            "dataset=emodb features=std+vq+int",
            "dataset=manifest dataset.path=my.csv selector.n_features=20",
            "-m dataset=emodb features=std,std+vq classifier=gaussian,gmm",
            "'dataset=[emodb,ravdess,my.csv]' protocol=leave_corpus_out",
            "dataset=manifest dataset.path=my.csv 'dataset.targets=[arousal,valence]'",
            "dataset=emodb augmentation=mixed 'conditions=[noise,room,telephone,gain]'",
            "dataset=emodb features=w2vbert learner=head",
            "dataset=emodb learner=ensemble 'learner.members=[best,best_classic]'",
            "experiment=yang_fig6",
        ),
        (*CONFIG_GROUPS, "condition"),
    ),
    "check": Command(
        "Describe a corpus and list its suspicious files, before any training.",
        ("check dataset=manifest dataset.path=my.csv",),
        ("dataset",),
        (*_FOR_RUNS, *_FOR_FEATURES, "group"),
    ),
    "extract": Command(
        "Write the feature table as CSV, Excel, Parquet or ARFF.",
        ("extract dataset=emodb features=vogt out=features.csv",),
        ("dataset",),
        _FOR_RUNS,
    ),
    "tune": Command(
        "Tune the choices and hyperparameters with Optuna, in nested cross-validation.",
        (
            "tune dataset=emodb trials=50",
            "tune dataset=emodb classifier=svm  # fixes what you name",
        ),
        (*CONFIG_GROUPS, "search"),
    ),
    "folds": Command(
        "Write each fold's training and test rows, for use in another tool.",
        ("folds dataset=emodb out=folds.csv", "folds experiment=RUN  # the folds of a stored run"),
        ("dataset", "protocol", "experiment"),
        (*_FOR_TRAINING, "name", "features", "group", "bandwidth", "allow_confounds", "device"),
    ),
    "score": Command(
        "Log another tool's predictions as a run, for compare and explain.",
        ("score dataset=emodb predictions=other_tool.csv name=other",),
        ("dataset", "protocol", "experiment"),
        (*_FOR_TRAINING, *_FOR_FEATURES, "group", "jobs", "cluster"),
    ),
    "compare": Command(
        "Compare runs on one or more corpora, with paired significance tests over speakers.",
        (
            "compare RUN RUN ... out=report.html  # by MLflow name or id",
            "compare SWEEP 'names=[Baseline,Ours]' out=table.tex  # systems by corpora",
        ),
    ),
    "explain": Command(
        "Write a report on one run: feature importance, errors with audio, subgroup scores.",
        (
            "explain RUN out=report.html by=age",
            "explain RUN out=confusion.pdf figure=confusion",
        ),
    ),
    "train": Command(
        "Train on a whole corpus and write one model file.",
        ("train dataset=emodb experiment=best out=model.emolab",),
        tuple(group for group in CONFIG_GROUPS if group not in ("protocol", "adaptation")),
    ),
    "test": Command(
        "Score a saved model on labelled data.",
        ("test model=model.emolab dataset=manifest dataset.path=my.csv 'conditions=[noise]'",),
        ("dataset", "adaptation", "condition"),
        ("group",),
    ),
    "predict": Command(
        "Predict emotions for files, folders, lists, long recordings, calls or a live stream.",
        (
            "predict model=model.emolab input=FILE_OR_FOLDER out=predictions.csv",
            "predict model=model.emolab input=calls out=turns.xlsx summary=people.xlsx",
            "predict model=model.emolab input=test.csv dataset.audio=wav  # or .rttm, .srt ...",
            "predict model=model.emolab input=- rate=16000  # a JSON line per utterance",
        ),
        ("adaptation",),
    ),
    "plot": Command(
        "Draw an utterance's waveform, pitch contour and pitch histograms.",
        ("plot input=speech.wav out=utterance.png",),
        ("dataset",),
        (*_FOR_RUNS, *_FOR_FEATURES, "cluster"),
    ),
    "ui": Command("Open the runs in the MLflow UI.", ("ui",)),
}

FLAGS = """Flags:
  -m, --multirun     sweep the comma-separated values
  --cfg job          print the config, with each choice's own settings, and stop
  --config-dir DIR   add a folder of your own choices
  --version

Environment: EMOLAB_DATA (corpora), EMOLAB_CACHE (features), EMOLAB_CONF (config folders),
MLFLOW_TRACKING_URI (default: ./mlflow.db)."""


def command_settings(command: str) -> dict[str, Any]:
    """The content of the command's file in conf/command."""
    return catalog.read_file(catalog.shipped("conf") / "command" / f"{command}.yaml")


def help_text(name: str) -> str:
    command = COMMANDS[name]
    examples = (f"  python -m emolab {example}" for example in command.examples)
    sections = [command.summary, "\n".join(examples)]
    if name == "run":
        lines = (f"  {other:9}{described.summary}" for other, described in COMMANDS.items())
        sections[0] = "emolab: speech emotion recognition research."
        sections.append("\n".join(["Commands, each with its own --help:", *lines]))
    files = [catalog.shipped("conf") / "command" / f"{name}.yaml"]
    if command.groups:
        uses_main_config = "/config" in catalog.read_file(files[0])["defaults"]
        shared = ["corpus.yaml", "corpora.yaml", *["config.yaml"] * uses_main_config]
        if "dataset" in command.groups:
            files[:0] = [catalog.shipped("conf") / name for name in shared]
        features = ["group"] * (uses_main_config and "features" not in command.unread)
        lines = (
            _format_choices(group)
            for group in (*command.groups[:1], *features, *command.groups[1:])
        )
        sections.append("\n".join(["Choices, as key=choice (* is the default):", *lines]))
    settings = [line for file in files for line in _format_settings(file)]
    settings = [line for line in settings if line.split("=")[0].strip() not in command.unread]
    return "\n\n".join([*sections, "\n".join(["Settings, as key=value:", *settings]), FLAGS])


def _format_choices(group: str) -> str:
    defaults = {"group": None, "condition": None, "protocol": "loso", "search": "default"}
    default = defaults[group] if group in defaults else catalog.default(group)
    names = sorted(catalog.choices(group), key=lambda name: (name != default, name))
    text = ", ".join(f"{name}*" if name == default else name for name in names)
    key = {"group": "features", "condition": "conditions"}.get(group, group)
    return textwrap.fill(text, 100, initial_indent=f"  {key:16}", subsequent_indent=" " * 18)


def _format_settings(file: Path) -> list[str]:
    """Format the `key: value # comment` lines of a config file as `key=value  comment`."""
    lines: list[str] = []
    path: list[str] = []
    for line in file.read_text("utf-8").splitlines():
        setting, _, comment = line.partition(" # ")
        key, _, value = setting.partition(": ")
        path[(len(key) - len(key.lstrip())) // 2 :] = [key.strip().removesuffix(":")]
        if value and path[0] != "defaults":
            lines.append(f"  {f'{".".join(path)}={value}':29} {comment}".rstrip())
    return lines
