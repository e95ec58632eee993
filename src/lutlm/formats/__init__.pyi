from .acceptors import read_acceptor as read_acceptor
from .pautomac import pautomac_score as pautomac_score
from .pautomac import write_pautomac_strings as write_pautomac_strings
from .reading import read as read
from .writing import write as write
