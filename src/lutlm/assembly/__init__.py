"""Finite-state assemblies: as machines on a graph, and as the integer stages that run them."""

from lutlm.assembly.costs import Cost
from lutlm.assembly.graph import Assembly
from lutlm.assembly.lowering import with_decoder
from lutlm.assembly.machines import INPUT, Delayed, Machine, Sum
from lutlm.assembly.queries import compose, cost, flatten, machines_of
from lutlm.assembly.string_graph import StringAssembly
from lutlm.assembly.string_transducer import StringTransducer
from lutlm.assembly.transducer import Transducer, product

__all__ = [
    "INPUT",
    "Assembly",
    "Cost",
    "Delayed",
    "Machine",
    "StringAssembly",
    "StringTransducer",
    "Sum",
    "Transducer",
    "compose",
    "cost",
    "flatten",
    "machines_of",
    "product",
    "with_decoder",
]
