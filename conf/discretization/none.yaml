# Features stay continuous.
