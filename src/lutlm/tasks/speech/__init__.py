"""N-best lists and reference transcripts, and rescoring the lists."""
