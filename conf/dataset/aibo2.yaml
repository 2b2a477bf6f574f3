# FAU AIBO with the classes negative and idle.
defaults: [aibo5]
classes: 2
