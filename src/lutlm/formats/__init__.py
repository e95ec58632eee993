"""Models in files: .lutlm, ARPA, OpenFst text, PAutomaC and Graphviz."""

from lutlm.formats.acceptors import read_acceptor
from lutlm.formats.pautomac import pautomac_score, write_pautomac_strings
from lutlm.formats.reading import read
from lutlm.formats.writing import write

__all__ = ["pautomac_score", "read", "read_acceptor", "write", "write_pautomac_strings"]
