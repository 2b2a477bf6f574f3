#!/usr/bin/env bash
# What a release stores, made by that release from the demo corpus: make_archive.sh ARCHIVE.tar.xz
# It works in /project, so that the stored paths are nobody's own.
set -euo pipefail
archive=$(realpath "$1")
mkdir /project && cd /project
export EMOLAB_CACHE=/project/cache
emolab() { python -m emolab "$@"; }

features=features=std.pitch+int
emolab name=single $features selector.n_features=5
emolab -m name=grid $features selector=none classifier=ridge,naive_bayes
emolab tune name=tuning $features selector=none trials=4 holdout=0.3 out=tuned.yaml
emolab tune name=nested $features selector=none trials=2 storage=sqlite:///nested.db out=nested.yaml
emolab name=tuned experiment=tuned.yaml
emolab name=rated $features selector=none classifier=ridge 'dataset.targets=[arousal,valence]'
emolab name=altered features=std.zcr selector=none classifier=ridge augmentation=mixed \
    'conditions=[telephone]' adaptation=unlabelled protocol=speaker_kfold protocol.folds=2

ridge=(selector=none classifier=ridge)
emolab extract features=std.zcr 'dataset.where={sex:female}' out=women.csv
emolab extract features=std.zcr 'dataset.where={sex:male}' out=men.csv
emolab name=table dataset=table dataset.path=women.csv "${ridge[@]}"
emolab name=crossed 'dataset=[{name:table,path:women.csv},{name:table,path:men.csv}]' \
    protocol=leave_corpus_out "${ridge[@]}"

train() {
    emolab train "name=train/$1" "out=models/$1.emolab" $features "${@:2}"
    emolab predict "model=models/$1.emolab" input=cache/demo-1 "out=models/$1.csv"
}
for classifier in gaussian gmm naive_bayes svm ridge logistic cascade; do
    train $classifier classifier=$classifier selector.n_features=5
done
train rbf classifier=svm classifier.kernel=rbf selector=none normalization=none
train mdl classifier=naive_bayes discretization=mdl selector=cfs balancing=smote
train quantile classifier=ridge discretization=quantile selector=none
train ratings classifier=svm selector.n_features=5 'dataset.targets=[arousal,valence]'
features=features=std.energy
train narrow classifier=ridge selector=none bandwidth=4000 group.std.absolute_level=false
features=features=whisper
train encoder "${ridge[@]}" group.whisper.model=openai/whisper-tiny group.whisper.last_layer=2 \
    group.whisper.precision=float32
emolab test name=tested model=models/ridge.emolab

# One MLflow model is enough. Without its copy of the source, the installed emolab has to open it.
for model in mlruns/models/*; do
    [ -e "$model/artifacts/data/ridge.emolab" ] || rm -r "$model"
done
rm -r mlruns/models/*/artifacts/code
sqlite3 mlflow.db "DELETE FROM logged_model_tags WHERE tag_key LIKE 'mlflow.source.%' OR tag_key = 'mlflow.user'; VACUUM"
rm -r cache ./*.lock
tar --owner=0 --group=0 --numeric-owner -cJf "$archive" .
rm -r /project
