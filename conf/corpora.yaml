# Filtering rows, and joining several corpora.
dataset:
  where: null # keep the rows with these values, as in {sex:female,age:[20,21]}
  without: null # leave out the rows with these values
  unshared_classes: false # true keeps the classes that only some of the corpora have
  separate_speakers: false # true treats equal speaker names in two corpora as different people
