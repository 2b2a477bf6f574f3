"""Reading ratings, votes and individual raters' judgements."""
