"""The processes that train one model together under `torchrun`, or this one alone."""

from __future__ import annotations

import contextlib
import inspect
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import NDArray

from lutlm.errors import LutlmError, TrainingError, import_extra

if TYPE_CHECKING:
    from torch import nn

_Result = TypeVar("_Result")
# Gloo has no class of its own for a peer that has gone.
_SIGNS_OF_A_LOST_PEER = "Connection closed by peer", "Connection reset by peer"
_SECONDS_BETWEEN_LOOKS = 0.02


@dataclass(frozen=True)
class Group:
    """The first process leads: it alone writes files and reports progress."""

    rank: int = 0
    size: int = 1

    @classmethod
    def from_environment(cls) -> Group:
        if not {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys():
            return cls()
        return cls(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        if self.size == 1:
            yield
            return
        import_extra("torch", "Training in several processes", "train")
        from torch import cuda, distributed

        if is_ours := not distributed.is_initialized():
            if cuda.is_available():
                cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % cuda.device_count())
            library: Any = distributed  # which does not export all its public names to mypy
            store, *_ = next(library.rendezvous("env://"))
            store = library.PrefixStore("lutlm", store)
            # torchrun keeps its store over a restart, and in it the dead workers' addresses.
            store = library.PrefixStore(self._agree_on_attempt(store), store)
            distributed.init_process_group(
                "gloo", store=store, rank=self.rank, world_size=self.size
            )
        try:
            yield
        except RuntimeError as error:
            if not any(sign in str(error) for sign in _SIGNS_OF_A_LOST_PEER):
                raise
            raise TrainingError(
                "Another training process has stopped; run the same command with --resume."
            ) from error
        finally:
            if is_ours:
                distributed.destroy_process_group()

    def _agree_on_attempt(self, store: Any) -> str:
        """A name that these processes share, and that no earlier ones had.

        torchrun's count of restarts will not do: each machine counts only its own failures. So each
        process draws a new ticket, which only a living leader can answer.
        """
        if not self.leads:
            attempt: str = store.get(f"answer-{store.add('tickets', 1)}").decode()
            store.add(f"arrived-{attempt}", 1)
            return attempt
        attempt, answered = f"attempt-{store.add('attempts', 1)}", 0
        deadline = time.monotonic() + store.timeout.total_seconds()
        while (arrived := 1 + store.add(f"arrived-{attempt}", 0)) < self.size:
            if time.monotonic() > deadline:
                raise TrainingError(
                    f"Only {arrived} of {self.size} training processes have started; run the same "
                    "command on every machine."
                )
            for ticket in range(answered, answered := store.add("tickets", 0)):
                store.set(f"answer-{ticket + 1}", attempt)
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return attempt

    def from_leader(self, work: Callable[[], _Result]) -> _Result:
        """Only the leader does the work. All get its result, or its error."""
        if self.size == 1:
            return work()
        from torch import device, distributed

        results: list[Any] = [None]
        try:
            results = [work() if self.leads else None]
        except LutlmError as error:
            results = [error]
        distributed.broadcast_object_list(results, device=device("cpu"))
        result: _Result = results[0]
        if isinstance(result, LutlmError):
            raise result
        return result

    def total(self, *numbers: float) -> list[float]:
        if self.size == 1:
            return list(numbers)
        import torch

        totals = torch.tensor(numbers, dtype=torch.float64)
        torch.distributed.all_reduce(totals)
        return totals.tolist()

    def leader_says(self, holds: bool) -> bool:
        """For a choice that goes by the clock, which all must make alike."""
        return bool(self.total(holds and self.leads)[0])

    def add_up(self, array: NDArray[Any]) -> None:
        """Each process's array becomes the sum of them all."""
        if self.size > 1:
            import torch

            torch.distributed.all_reduce(torch.from_numpy(array))

    def usual_threads(self) -> int:
        """This process's share of the cores that it may use."""
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if self.size > 1 else 1
        return max(1, cores // neighbours)

    def sharing_gradients(self, module: nn.Module) -> nn.Module:
        if self.size == 1:
            return module
        from torch import distributed
        from torch.nn.parallel import DistributedDataParallel

        gpus: list[Any] = [None] * self.size
        distributed.all_gather_object(gpus, _gpu_for_nccl())
        # NCCL is quicker than Gloo, but refuses two processes on one GPU.
        each_has_its_own = len(set(gpus) - {None}) == self.size
        peers = distributed.new_group(backend="nccl") if each_has_its_own else None
        renamed = "forward_sync_buffers" in inspect.signature(DistributedDataParallel).parameters
        # Masks follow from the weights, and a quantiser's noise is unused once it has settled.
        unsynced: Any = {"forward_sync_buffers" if renamed else "broadcast_buffers": False}
        return DistributedDataParallel(
            module, process_group=peers, find_unused_parameters=True, **unsynced
        )


def _gpu_for_nccl() -> tuple[str, str] | None:
    """This process's machine, and that machine's name for its GPU."""
    from torch import cuda, distributed

    if not (cuda.is_available() and distributed.is_nccl_available()):
        return None
    number, visible = cuda.current_device(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return socket.gethostname(), visible.split(",")[number].strip() if visible else str(number)
