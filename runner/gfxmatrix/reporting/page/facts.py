"""What a page says of where and how a result came about."""

from gfxmatrix.reporting.text import moment, seconds
from gfxmatrix.results.model import CellResult, FoundToolchain, GpuRecord
from gfxmatrix.results.provenance import provenance_of
from gfxmatrix.results.revision import revision_of


def facts_of(result: CellResult) -> list[tuple[str, str]]:
    origin = provenance_of(result)
    facts = {
        "Toolchain asked for": result.toolchain.requested,
        "Toolchain found": _toolchain(result.toolchain.found),
        "GPU": "; ".join(map(_gpu, result.gpus)),
        "torch": result.torch,
        "Sanitized by": ", ".join(result.sanitized),
        "Tier": result.tier,
        "Seed": str(result.seed),
        "pytest arguments": " ".join(result.pytest_args),
        "Started": result.started and moment(result.started),
        "Took": result.duration and seconds(result.duration),
        "Commit": revision_of(result).title,
        "Machine": ", ".join(filter(None, (origin.host, origin.os, origin.machine, origin.image))),
        "Job": origin.job.get("url"),
    }
    return [(name, str(value)) for name, value in facts.items() if value]


def _toolchain(found: FoundToolchain | None) -> str:
    if found is None:
        return "none"
    versions = {"ROCm": found.rocm, "HIP": found.hip, "CUDA": found.cuda, "compiler": found.compiler}
    versions["HIP runtime"] = found.runtime
    return ", ".join((found.vendor, *(f"{name} {value}" for name, value in versions.items() if value)))


def _gpu(gpu: GpuRecord) -> str:
    memory = f"{gpu.memory / 2**30:.0f} GiB" if gpu.memory else ""
    return ", ".join(filter(None, (gpu.name, gpu.arch, memory, gpu.driver and f"driver {gpu.driver}")))
