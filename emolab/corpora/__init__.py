"""Loading corpora from disk into one table: file, start, end, speaker, label, fold.

Start with `loading`, which describes the stages.
"""
