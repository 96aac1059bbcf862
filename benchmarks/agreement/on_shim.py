"""Run conversions in the compiled shim, through the calls that a kernel would make."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from compiler.emit.cpp import element_type
from compiler.results import Run, ToolError
from compiler.runner import Runner, Unit
from ptoir.cores import Kind
from ptoir.ir import Block, Function, Module, Value, make_op
from ptoir.launch import Buffer, Launch
from ptoir.types import F32, I32, UI64, Arch, Pointer, Scalar
from reference import numerics
from reference.numerics import Cast, Fixpipe, Graded
from reference.numerics.formats import Array

SIDE = 16
_DRIVERS = files(__package__).joinpath("drivers.hpp").read_text()
_SATURATIONS = {"sat": "sat", "nosat": "nosat", "sat(preserve_nan)": "sat_preserve_nan"}


class Job(NamedTuple):
    data: Array
    """Of shape (blocks, SIDE, SIDE). A pipe's words and slopes are of shape (blocks, 1, SIDE or 1)."""
    conversion: Cast | Fixpipe

    @property
    def source(self) -> Scalar:
        if isinstance(self.conversion, Cast):
            return self.conversion.source
        return F32 if self.data.dtype == np.float32 else I32

    def on_reference(self) -> Graded:
        if isinstance(self.conversion, Cast):
            return numerics.convert(self.data, self.conversion)
        return numerics.pre_quant(self.data, self.conversion)


def on_shim(runner: Runner, jobs: Sequence[Job]) -> list[Array]:
    """What the shim gives for each job, in the form of `Graded.data`."""
    by_arch: dict[Arch, dict[str, Job]] = {}
    for index, job in enumerate(jobs):
        by_arch.setdefault(job.conversion.arch, {})[f"job{index}"] = job
    executions = runner.execute([_unit(arch, named) for arch, named in by_arch.items()])
    results: dict[str, Array] = {}
    for named, execution in zip(by_arch.values(), executions, strict=True):
        if execution.build_error:
            raise ToolError(f"the shim refuses a conversion of the reference: {execution.build_error}")
        results |= {name: _result(named[name], run) for name, run in zip(named, execution.runs, strict=True)}
    return [results[f"job{index}"] for index in range(len(jobs))]


def _unit(arch: Arch, jobs: dict[str, Job]) -> Unit:
    cpp, functions = [_DRIVERS], []
    for name, job in jobs.items():
        elements = {"dst": job.conversion.destination, "src": job.source, "words": UI64, "slopes": F32}
        parameters = ", ".join(f"{element_type(element)}* {role}" for role, element in elements.items())
        cpp.append(f"void {name}({parameters}) {{ {_call(job)}; }}\n")
        args = tuple(Value(Pointer(element), role) for role, element in elements.items())
        kind: Kind | None = None if isinstance(job.conversion, Cast) else "cube"
        functions.append(Function(name, Block((make_op("func.return"),), args), kernel_kind=kind))
    launches = [Launch(name, _buffers(job)) for name, job in jobs.items()]
    return Unit("".join(cpp), Module(tuple(functions), arch), launches)


def _call(job: Job) -> str:
    how, blocks = job.conversion, len(job.data)
    if isinstance(how, Cast):
        modes = f"RoundMode::CAST_{how.requested_rounding}, SaturationMode::{how.sat_mode or 'OFF'}"
        return f"by_tcvt(dst, src, {blocks}, {modes})"
    if how.is_micro_op:
        modes = f"{how.mode.payload}, PreQuant::{how.mode.name}, PreRelu::{_relu_clause(how)}"
        saturation = f".saturation(Saturation::{_SATURATIONS[how.saturation]})" if how.saturation else ""
        clip = "" if how.clip is None else f".clip({how.clip})"
        return f"by_micro_op(dst, src, words, slopes, {blocks}, {modes}, Clauses(){saturation}{clip})"
    driver = "by_move" if how.mode.recipe == "shift" else "by_store"
    relu = "NormalRelu" if how.relu else "NoRelu"
    return f"{driver}<{how.mode.tile_payload}, ReluPreMode::{relu}>(dst, src, words, {blocks})"


def _relu_clause(pipe: Fixpipe) -> str:
    if pipe.slope is not None:
        return "vector_relu" if pipe.slope.shape[-1] == SIDE else "scalar_relu"
    return "normal_relu" if pipe.relu else "no_relu"


def _buffers(job: Job) -> tuple[Buffer, ...]:
    how, by_column = job.conversion, (len(job.data), 1, SIDE)
    words, slopes = (0, None) if isinstance(how, Cast) else (how.words, how.slope)
    inputs = (
        job.data,
        np.full(by_column, words, np.uint64),
        np.full(by_column, 0 if slopes is None else slopes, np.float32),
    )
    output = Buffer(job.data.size * how.destination.bits // 8, ())
    return output, *(Buffer.dense(array.ravel().view(np.uint8)) for array in inputs)


def _result(job: Job, run: Run) -> Array:
    destination = job.conversion.destination
    if run.status != "finished":
        raise ToolError(f"the shim {run.status} converting {job.source} to {destination}: {run.diagnostic}")
    output = run.buffers[0].read(0, run.buffers[0].size)
    if destination.bits == 4:
        return numerics.unpack_nibbles(output, destination).reshape(job.data.shape)
    return output.view(numerics.dtype_of(destination)).reshape(job.data.shape)
