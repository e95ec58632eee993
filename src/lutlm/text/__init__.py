"""From files to token ids.

A corpus goes one way, through four stages. Each takes the result of the one before as a value.

1. `sources.py` reads files, folders, records or any iterable, and gives a `Text`: a stream of
   lines. The work on bytes and formats is in `reading/`.
2. `tokens.py` cuts a `Text` into `Tokens`, which are counted and kept on disk. The tokenizers are
   in `tokenizing/`.
3. `ids.py` chooses the vocabulary from those counts, and gives a `Corpus` of ids. If the vocabulary
   is given, there is nothing to count, and it encodes the `Text` directly.
4. `lutlm.training.data.batches` holds some ids out, and shuffles the rest into batches. N-grams
   and automata are learnt from the `Corpus` itself.

The text is read once, a part at a time, so memory grows with its vocabulary and not its length.
"""
