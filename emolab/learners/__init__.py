"""The learners beside the default pipeline, and the predictors that they give."""
