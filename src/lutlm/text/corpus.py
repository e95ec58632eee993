"""Former names of what is now in `id_arrays` and `sources`."""

from lutlm.text.id_arrays import RUNS_ON, Ids, Stops, as_plain, sentence_stops
from lutlm.text.sources import _CHARACTERS_PER_PART, empty_text_error

__all__ = [
    "RUNS_ON",
    "_CHARACTERS_PER_PART",
    "Ids",
    "Stops",
    "as_plain",
    "empty_text_error",
    "sentence_stops",
]
