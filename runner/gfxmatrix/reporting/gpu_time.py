"""How long each GPU was held, and how much of that was tests."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gfxmatrix.reporting.text import seconds
from gfxmatrix.results.model import CellResult

_ID_CHARACTERS = 20
_MOST_LISTED = 8


class GpuTime(NamedTuple):
    title: str
    held: float
    testing: float

    @property
    def in_words(self) -> str:
        share = f" ({self.testing / self.held:.0%})" if self.held else ""
        return f"held {seconds(self.held)}, of which tests {seconds(self.testing)}{share}"


def gpu_times(results: Iterable[CellResult]) -> list[GpuTime]:
    """Over all cells, the longest held first. An id is unique only on its host."""
    times: dict[tuple[str, str], GpuTime] = {}
    for result in (each for each in results if each.holds):
        host, names = (
            str(result.provenance.get("host", "")),
            {gpu.id: gpu.name or gpu.arch for gpu in result.gpus},
        )
        for hold in result.holds:
            title = f"{names.get(hold.gpu, result.arch)} {hold.gpu[:_ID_CHARACTERS]}"
            was = times.get((host, hold.gpu), GpuTime(title, 0, 0))
            times[host, hold.gpu] = GpuTime(was.title, was.held + hold.held, was.testing + hold.testing)
    has_hosts = len({host for host, _ in times}) > 1
    titled = (
        each._replace(title=f"{each.title} on {host}") if has_hosts and host else each
        for (host, _), each in times.items()
    )
    return sorted(titled, key=lambda each: -each.held)


def shortened(times: Sequence[GpuTime]) -> Sequence[GpuTime]:
    """A cluster's many GPUs end in one line for the rest."""
    if len(times) <= _MOST_LISTED + 1:
        return times
    _, held, testing = zip(*times[_MOST_LISTED:], strict=True)
    return [*times[:_MOST_LISTED], GpuTime(f"{len(held):,} others", sum(held), sum(testing))]
