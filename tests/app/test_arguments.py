import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from emolab import catalog
from emolab.app.arguments import parse
from emolab.app.config.composition import compose_config, compose_single, expand_grid, hydra_context
from emolab.app.config.experiments import dump_experiment
from emolab.app.config.setup import PreparedRun
from emolab.app.help import COMMANDS
from emolab.app.messages import redact
from emolab.catalog import CHOICES
from emolab.errors import UserError


@pytest.mark.parametrize(
    "path",
    [
        "~/my data.csv",
        "Müller (2), final [v1].csv",
        r"C:\data\it's\\",
        "${x}",
        "a=b",
        "007",
        "true",
    ],
)
def test_a_path_works_as_typed(path):
    assert (
        compose_single(parse(["dataset=manifest", f"dataset.path={path}"]))["dataset"]["path"]
        == path
    )


def test_a_list_may_have_quotes_around_some_of_its_words():
    words = ["compare", """names=[Ärger,"B, ours",C: theirs, it's ok]"""]
    assert compose_single(parse(words))["names"] == ["Ärger", "B, ours", "C: theirs", "it's ok"]


def test_class_names_work_as_typed():
    words = ["dataset.labels=[Ärger, très calme]", "dataset.mapping={Ärger:Wut}"]
    dataset = compose_single(parse(words))["dataset"]
    assert (dataset["labels"], dataset["mapping"]) == (["Ärger", "très calme"], {"Ärger": "Wut"})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clasifier=svm", "Did you mean 'classifier'"),
        ("classifier=gausian", "Did you mean 'gaussian'"),
        ("-m classifier=svm,rigde", "Did you mean 'ridge'"),
        ("selector.nfeatures=3", "Did you mean 'selector.n_features'"),
        ("+classifier.poling=1", "Did you mean 'pooling'"),
        ("group.int.tolerence=0.1", "Did you mean 'group.int.tolerance'"),
        ("features=std+vqq", "Did you mean 'vq'"),
        ("experiment=yang_fig7", "Did you mean 'yang_fig"),
        ("dataset.labels=[angr,sadness]", "Did you mean 'anger'"),
        ("balancing=smote balancing.factors={angr:2}", "Did you mean 'anger'"),
        ("predcit", "Did you mean 'predict'"),
        ("features=std,vq", "add -m"),
        ("seed=one", "whole number"),
        ("jobs=0", "positive"),
        ("selector.n_features=0", "n_features"),
        ("dataset.labels=[anger]", "only the class anger"),
        ("classifier=gmm discretization=mdl", "needs continuous features"),
        ("protocol=split", "this corpus has none"),
        ("protocol=cross_corpus", "both trained and tested"),
        ("optimistic=true selector=cfs", "needs selector=sffs"),
        ("extract out=features.txt", ".csv"),
        ("train normalization=speaker", "each utterance separately"),
        ("compare a b", "no runs here"),
        ("optimistic=true classifier=cascade", "no cascade"),
        ("selector=none +selector.n_features=5", "takes no settings"),
        ("protocol.folds=3", "needs protocol=kfold or speaker_kfold"),
        ("classifier._target_=sklearn.linear_model.LinearRegression", "scikit-learn classifier"),
        ("train out=speech.WAV", "overwrite"),
        ("predict input=x model=null", "model=FILE"),
        ("--frobnicate", "key=value"),
    ],
)
def test_a_mistake_is_named_before_any_work(bare_project, line, message):
    with pytest.raises(UserError) as raised:
        bare_project(line)
    assert message in str(raised.value)
    assert not list(Path.cwd().iterdir())


def test_a_mistake_ends_with_one_line_and_a_status(bare_project):
    process = bare_project.start("dataset=aibo5")
    [line] = process.communicate()[0].splitlines()
    assert "licensed" in line
    assert process.returncode == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_every_setting(bare_project, command):
    text = bare_project(f"{command} --help")
    config = yaml.safe_load(bare_project(f"{command} --cfg job"))
    assert [key for key in config if key not in text and not isinstance(config[key], dict)] == []


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "emolab", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "emolab.app.help" in imports
    assert not [name for name in ("numpy", "hydra", "mlflow") if name in imports]


@pytest.mark.parametrize("name", catalog.choices("experiment"))
def test_every_experiment_composes(name, demo):
    points = expand_grid(parse([f"experiment={name}"]))
    with hydra_context():
        configs = [compose_config("run", point) for point in points]
    assert len({str(config) for config in configs}) == len(points)
    if "whisper" not in configs[0]["features"]:
        assert PreparedRun.of(configs[0], demo).plan.learner.classifier


def test_experiments_keep_their_sweeps_and_the_command_line_wins():
    assert len(expand_grid(parse(["-m", "experiment=yang_fig6,yang_gmm"]))) == 3 + 2
    assert len(expand_grid(parse(["experiment=yang_fig5", "features=std"]))) == 5


@pytest.mark.parametrize(
    "uri",
    [
        "postgresql+psycopg://me:s3cret@db/x",
        "https://me:p@s3cret/!@host:5000/",
        "https://s3cret@host",
        "postgresql://db/x?user=me&password=s3cret",
    ],
)
def test_credentials_are_removed(uri):
    assert "s3cret" not in redact(f"Cannot open {uri}: refused")
    assert (
        redact("sqlite:///a/b@c.db http://host:5000/x") == "sqlite:///a/b@c.db http://host:5000/x"
    )


def test_the_command_line_s_choices_replace_those_of_a_saved_set_up(tmp_path):
    saved = compose_single(
        parse(["classifier=ridge", "classifier.alpha=3", "dataset.labels=[anger,fear]"])
    )
    file = tmp_path / "my set-up (1).yaml"
    file.write_text(dump_experiment(saved))
    typed = ["dataset=ravdess", "classifier=svm"]
    replaced, plain = (
        compose_single(parse([f"experiment={file}", *typed])),
        compose_single(parse(typed)),
    )
    assert [replaced[key] for key in CHOICES[:-1]] == [plain[key] for key in CHOICES[:-1]]
    assert (
        compose_single(parse([f"experiment={file}", "classifier=ridge"]))["classifier"]["alpha"]
        == 3
    )
