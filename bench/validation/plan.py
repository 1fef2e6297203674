"""Turns kernels of the corpus into a plan: the JSON file that run_plan executes."""

import math
import subprocess
import zlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Buffer:
    """`fill` is none, zero (again before each launch), float or double (in 0 to 1), or integer:
    word i is i * step / 256 plus a draw below `range`, which `skew` pushes towards zero."""

    bytes: int
    fill: str
    range: int = 0
    step: int = 0
    skew: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Local:
    """A local buffer, whose size in bytes follows from the group's shape."""

    bytes: Callable[[Shape], int]


Argument = int | float | Buffer | Local
Size = tuple[int, ...]


@dataclass(frozen=True)
class Kernel:
    name: str
    kind: str  # also the file that holds it
    part: str  # of the corpus: fitting, or else scoring or blind, to which nothing is ever fitted
    setup: Callable[..., tuple[Shape, Sequence[Argument]]]  # size -> work-items, arguments
    sizes: Sequence[Size]  # the second is run at every shape, the others at the first shape
    shapes: Sequence[Shape]
    swept: bool  # right at any group shape
    per_group: bool = False  # the first count of work-items is one of groups

    def runs_in(self, api: str) -> bool:
        return api == "cuda" or self.kind != "cuda_only"


@dataclass(frozen=True)
class Case:
    kernel: Kernel
    size: Size
    shape: Shape | None  # None: the driver's choice

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.shape)) if self.shape else "auto"
        return f"{self.kernel.name}/{','.join(map(str, self.size))}/{shape}"

    @property
    def bytes(self) -> int:
        arguments = self.kernel.setup(*self.size)[1]
        return sum(argument.bytes for argument in arguments if isinstance(argument, Buffer))

    @property
    def global_size(self) -> Shape:
        items = self.kernel.setup(*self.size)[0]
        if not self.shape:
            return items
        if self.kernel.per_group:
            return tuple(n * side for n, side in zip(items, self.shape, strict=True))
        return tuple(math.ceil(n / side) * side for n, side in zip(items, self.shape, strict=True))


def program_text(kind: str, api: str, cache: Path) -> str:
    """OpenCL C, or the PTX that nvcc makes of it, as it would for a program built for sm_90."""
    source = (HERE / "portable.h").read_text() + (HERE / "kernels" / f"{kind}.cl").read_text()
    if api == "opencl":
        return source
    ptx = cache / f"{kind}-{zlib.crc32(source.encode()):08x}.ptx"
    if not ptx.exists():
        cache.mkdir(parents=True, exist_ok=True)
        ptx.with_suffix(".cu").write_text(source)
        command = ["nvcc", "-arch=compute_90", "-ptx", str(ptx.with_suffix(".cu")), "-o", str(ptx)]
        subprocess.run(command, check=True)
    return ptx.read_text()


class Plan:
    """Buffers with the same contents are shared among launches, so inputs are made only once."""

    def __init__(self) -> None:
        self.launches: list[dict[str, Any]] = []
        self.indexes: dict[Buffer, int] = {}
        self.buffers: list[Buffer] = []
        self.last_uses: dict[int, dict[str, Any]] = {}

    def share(self, buffer: Buffer, taken: list[int]) -> int:
        key = buffer if buffer.fill == "zero" else replace(buffer, bytes=0)
        while self.indexes.get(key) in taken:
            key = replace(key, seed=key.seed + 1)
        index = self.indexes.setdefault(key, len(self.buffers))
        if index == len(self.buffers):
            self.buffers.append(key)
        self.buffers[index] = replace(key, bytes=max(buffer.bytes, self.buffers[index].bytes))
        return index

    def add(self, case: Case) -> dict[str, Any]:
        launch: dict[str, Any] = {
            "name": case.name,
            "program": case.kernel.kind,
            "kernel": case.kernel.name,
            "global": case.global_size,
            "local": case.shape,
            "arguments": [],
            "release": [],
        }
        taken: list[int] = []
        for argument in case.kernel.setup(*case.size)[1]:
            if isinstance(argument, Buffer):
                taken.append(self.share(argument, taken))
                self.last_uses[taken[-1]] = launch
                launch["arguments"].append({"buffer": taken[-1]})
            elif isinstance(argument, Local):
                largest = (1024,) + (1,) * (len(case.global_size) - 1)
                launch["arguments"].append({"local": argument.bytes(case.shape or largest)})
            else:
                launch["arguments"].append(argument)
        launch["refill"] = [index for index in taken if self.buffers[index].fill == "zero"]
        self.launches.append(launch)
        return launch

    def add_shape_probe(self, case: Case) -> None:
        """Asks which shape the driver picks for the case's range."""
        setup = (case.global_size, [Buffer(12, "zero")])
        probe = replace(case.kernel, name="report_shape", kind="probe", setup=lambda *_: setup)
        launch = self.add(Case(probe, case.size, None))
        launch.update(name=f"{case.name}-shape", show=launch["refill"][0])

    def finish(self, api: str, cache: Path, repeats: int, seconds: float) -> dict[str, Any]:
        for index, launch in self.last_uses.items():
            launch["release"].append(index)
        kinds = sorted({launch["program"] for launch in self.launches})
        return {
            "api": api,
            "repeats": repeats,
            "seconds_per_launch": seconds,
            "programs": {kind: program_text(kind, api, cache) for kind in kinds},
            "buffers": [asdict(buffer) for buffer in self.buffers],
            "launches": self.launches,
        }
