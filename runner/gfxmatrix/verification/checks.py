"""What the trials have shown. A check passes only on evidence that it ran."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.model import Gpu
from gfxmatrix.results.model import TestResult
from gfxmatrix.verification.observations import COMPARED, DEADLINE, Computed, SeenDevice, load
from gfxmatrix.verification.subjects import Subject
from gfxmatrix.verification.trials import Trial

NAMES = ("build", "health", "lease", "kernel", "mask", "arch", "fault", "hang", *COMPARED.values())
_DEVICE_ERROR = re.compile(r"\b(?:hip|cuda)Error[A-Z][A-Za-z]+|\bHSA_STATUS_ERROR[A-Z_]*")
_SIGNAL = re.compile(r"\bSIG(?:ABRT|SEGV|BUS|ILL|FPE|KILL)\b")
_ARCH = re.compile(r"(gfx[0-9a-f]{3,4}|sm_[0-9]{2,3})(:(sramecc|xnack)[+-])*")
_UNREACHED = "an earlier check did not pass"


@dataclass(frozen=True)
class Check:
    outcome: Outcome
    text: str
    """Made only of this module's words, numbers, and the names of errors: it may be shared."""
    private: str = ""
    """What a compiler, a runtime or a test said. It may name anything."""


def passed(text: str) -> Check:
    return Check(Outcome.PASSED, text)


def failed(text: str, private: str = "") -> Check:
    return Check(Outcome.FAILED, _with_errors(text, private), private)


def not_run(text: str = _UNREACHED, private: str = "") -> Check:
    return Check(Outcome.NOT_RUN, _with_errors(text, private), private)


def _with_errors(text: str, private: str) -> str:
    names = dict.fromkeys([*_DEVICE_ERROR.findall(private), *_SIGNAL.findall(private)])
    return f"{text} ({', '.join(names)})" if names else text


def basics(subject: Subject, trial: Trial) -> dict[str, Check]:
    checks = {"build": _build(trial)}
    if checks["build"].outcome is not Outcome.PASSED:
        return checks
    checks |= {"health": _health(trial), "lease": _lease(trial)}
    checks["kernel"] = _trouble(trial, "kernel", "a simple kernel") or passed(
        "a simple kernel gave the right results"
    )
    if trouble := _trouble(trial, "device", "asking the runtime for its devices"):
        return checks | {"mask": trouble}
    seen = load(trial.observations, trial.result.cell, "device", SeenDevice)
    return checks | {"mask": mask(subject.gpu, subject.others, seen), "arch": _arch(subject.gpu, seen)}


def _said(trial: Trial, *kinds: ProblemKind) -> str:
    return "\n".join(each.message for each in trial.result.problems if not kinds or each.kind in kinds)


def _build(trial: Trial) -> Check:
    if error := _said(trial, ProblemKind.BUILD):
        return failed("the toolchain could not build the kernels", error)
    if not trial.result.builds:
        return not_run("the toolchain or its Python cannot be used on this GPU", _said(trial))
    return passed("the toolchain built the kernels")


def _health(trial: Trial) -> Check:
    if lost := _said(trial, ProblemKind.DEVICE_LOST):
        return failed("the runner's check takes this GPU for lost", lost)
    if trial.unchecked:
        return not_run("the runner's check cannot tell, so a lost GPU would go unnoticed", trial.unchecked)
    return passed("the runner's check finds the GPU working") if trial.result.tests else not_run()


def _lease(trial: Trial) -> Check:
    if refusal := _said(trial, ProblemKind.UNAVAILABLE):
        return failed("the GPU could not be leased", refusal)
    if trial.lease_held is None:
        return not_run()
    if not trial.lease_held:
        return failed("a second run could take the GPU while it was in use")
    return passed("a second run had to wait for the GPU")


def _trouble(trial: Trial, name: str, what: str) -> Check | None:
    """None if that test passed."""
    test = trial.test(name)
    if not test or not test.outcome.ran:
        if hindrance := _said(
            trial, ProblemKind.PYTEST, ProblemKind.COLLECTION_CRASH, ProblemKind.COLLECTION_HANG
        ):
            return not_run("pytest did not start", hindrance)
        return not_run(private=test.message if test else "")
    return None if test.outcome is Outcome.PASSED else failed(f"{what} ended as {test.outcome}", test.message)


def mask(gpu: Gpu, others: Sequence[Gpu], seen: SeenDevice) -> Check:
    if seen.visible != 1:
        return failed(f"the process sees {seen.visible} GPUs, and was given one")
    # HIP holds the digits of its UUID as text.
    uuid = (
        bytes.fromhex(seen.uuid).hex()
        if gpu.kind is Vendor.CUDA
        else bytes.fromhex(seen.uuid).decode("latin-1")
    )
    named = [each for each in (gpu, *others) if each.id[4:].replace("-", "").lower() == uuid.lower()]
    if named == [gpu]:
        return passed("the process sees one GPU, with the UUID of the one that it was given")
    has_slot = gpu.pci_slot is not None
    if named or (seen.pci_slot != gpu.pci_slot if has_slot else gpu.id.startswith(("GPU-", "MIG-"))):
        return failed("the process sees one GPU, but not the one that it was given")
    if has_slot and all(each.pci_slot != gpu.pci_slot for each in others):
        return passed("the process sees one GPU, in the PCI slot of the one that it was given")
    return not_run("the process sees one GPU, but neither a UUID nor a PCI slot tells which")


def _arch(gpu: Gpu, seen: SeenDevice) -> Check:
    processor, *features = seen.arch.split(":")
    name = seen.arch if _ARCH.fullmatch(seen.arch) else "by an unknown name"
    if processor == gpu.arch.processor and set(gpu.arch.features) <= set(features):
        return passed(f"the runtime also calls it {name}")
    return failed(f"the runtime calls it {name}, and cells would take it for {gpu.arch.name}", seen.arch)


def troubles(trial: Trial) -> dict[str, Check]:
    return {"fault": _fault(trial), "hang": _hang(trial)}


def _last_kernel(test: TestResult) -> str:
    return test.evidence.last_kernel if test.evidence else ""


def _fault(trial: Trial) -> Check:
    if not (test := trial.test("fault")) or not test.outcome.ran:
        return not_run(private=_said(trial))
    if test.outcome is Outcome.PASSED:
        return failed("a store to an unmapped address went unnoticed")
    if test.outcome is Outcome.CRASHED and _last_kernel(test).startswith("store_outside"):
        how = "ended its process"
    elif test.outcome is Outcome.FAILED and test.message.partition(": ")[2].startswith("fault: "):
        how = "raised an error"
    else:
        return failed(f"the test of a fault ended as {test.outcome}, and not by that fault", test.message)
    return _recovery(trial, "fault", _with_errors(f"a store to an unmapped address {how}", test.message))


def _hang(trial: Trial) -> Check:
    before, test = trial.test("after_fault"), trial.test("hang")
    if not (before and before.has_passed and test and test.outcome.ran):
        return not_run()
    if test.outcome is not Outcome.TIMEOUT:
        return failed(f"a kernel that should outlast its deadline ended as {test.outcome}", test.message)
    if test.phase is not Phase.CALL or not _last_kernel(test).startswith("spin"):
        return failed("the deadline passed, but the report does not name the kernel", test.message)
    return _recovery(
        trial, "hang", f"a spinning kernel was named at its {DEADLINE} s deadline, and its process ended"
    )


def _recovery(trial: Trial, trouble: str, story: str) -> Check:
    after = trial.test(f"after_{trouble}")
    if after and after.has_passed:
        return passed(f"{story}; the next test passed")
    if lost := _said(trial, ProblemKind.DEVICE_LOST):
        return failed(f"{story}; then the GPU was lost", lost)
    if after and after.outcome.ran:
        return failed(f"{story}; the next test ended as {after.outcome}", after.message)
    return not_run(f"{story}; the next test did not run")


def has_computed(trial: Trial) -> bool:
    return any((test := trial.test(f"computes[{kernel}]")) and test.has_passed for kernel in COMPARED)


def comparisons(trial: Trial, reference: Trial | None) -> dict[str, Check]:
    return {title: _comparison(kernel, trial, reference) for kernel, title in COMPARED.items()}


def _comparison(kernel: str, trial: Trial, reference: Trial | None) -> Check:
    name = f"computes[{kernel}]"
    if trouble := _trouble(trial, name, "the kernel"):
        return trouble
    own = load(trial.observations, trial.result.cell, kernel, Computed)
    digest = f"digest {hashlib.sha256(repr(own.words).encode()).hexdigest()[:8]}"
    if not reference:
        return not_run(f"it ran on the GPU, {digest}, and has not been compared")
    if not (test := reference.test(name)) or not test.has_passed:
        reason = test.message if test else _said(reference)
        return not_run(f"it ran on the GPU, {digest}, but not on the simulator or the emulator", reason)
    other = load(reference.observations, reference.result.cell, kernel, Computed)
    where = _reference_in_words(reference, is_same_binary=own.library == other.library)
    differing = [index for index, (a, b) in enumerate(zip(own.words, other.words, strict=True)) if a != b]
    if not differing:
        return passed(f"{len(own.words):,} words, {digest}, equal those of {where}")
    first = differing[0]
    example = f"word {first} is {own.words[first]:#010x}, not {other.words[first]:#010x}"
    return failed(f"{len(differing):,} of {len(own.words):,} words differ from those of {where}: {example}")


def _reference_in_words(reference: Trial, *, is_same_binary: bool) -> str:
    result = reference.result
    if result.ran_on is not Place.SIMULATOR:
        return "the same source, compiled for the CPU, on the emulator"
    if is_same_binary:
        return "the same binary on the simulator"
    return f"the same source, compiled by {result.toolchain.requested} for {result.arch}, on the simulator"
