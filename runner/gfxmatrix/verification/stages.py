"""The order of a verification: what is harmless, then the fault and the hang, then the slow comparison."""

from collections.abc import Sequence

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.toolchains.discovery import Installed
from gfxmatrix.verification import checks
from gfxmatrix.verification.observations import SPIN_SECONDS
from gfxmatrix.verification.report import GpuChecks
from gfxmatrix.verification.subjects import Subject, Target, reference_for
from gfxmatrix.verification.trials import Bench, Order, Trial


class Verification:
    def __init__(self, bench: Bench, subjects: Sequence[Subject]) -> None:
        numbers = list(dict.fromkeys(each.gpu.id for each in subjects))
        self.verified = [GpuChecks(each, numbers.index(each.gpu.id)) for each in subjects]
        self._bench = bench
        self._computed: list[tuple[GpuChecks, Target, Trial]] = []

    def try_gpus(self) -> None:
        bench, ready, sound = self._bench, [], []
        for each in self.verified:
            if target := each.subject.target:
                ready.append((each, Order(target, each.subject.gpu)))
            else:
                each.made["build"] = checks.not_run(
                    "no toolchain that runs code on this vendor's GPUs was found"
                )
        if ready:
            bench.say("Building the kernels, and running them on each GPU.")
        trials = bench.run("basics", "TestBasics, TestCompared", [order for _, order in ready])
        for (each, order), trial in zip(ready, trials, strict=True):
            each.toolchain = trial.result.toolchain.found
            each.made |= checks.basics(each.subject, trial)
            if each.checks["mask"].outcome is Outcome.FAILED:
                continue  # Whatever ran may have run on another GPU.
            each.made |= checks.comparisons(trial, None)
            if checks.has_computed(trial):
                self._computed.append((each, order.target, trial))
            if _may_be_troubled(each):
                sound.append((each, order))
        if sound and not bench.interrupted:
            bench.say(
                f"Making a kernel fault, and another spin; that one ends by itself after {SPIN_SECONDS} s."
            )
            trials = bench.run("troubles", "TestTroubles", [order for _, order in sound])
            for (each, _), trial in zip(sound, trials, strict=True):
                each.made |= checks.troubles(trial)

    def compare(self, installed: Sequence[Installed]) -> None:
        if not self._computed or self._bench.interrupted:
            return
        self._bench.say(
            "Computing the same on the CPU, to compare. The simulator's first build takes a few minutes; "
            "Ctrl-C keeps the report as it is."
        )
        references = {target: reference_for(target, installed) for _, target, _ in self._computed}
        distinct = list(dict.fromkeys(references.values()))
        trials = self._bench.run("reference", "TestCompared", [Order(each, None) for each in distinct])
        for each, target, trial in self._computed:
            each.made |= checks.comparisons(trial, trials[distinct.index(references[target])])


def _may_be_troubled(verified: GpuChecks) -> bool:
    """Only a GPU that works, and that nobody else is using."""
    made = verified.checks
    return made["kernel"].outcome is Outcome.PASSED and made["lease"].outcome is Outcome.PASSED
