"""What the *_VISIBLE_DEVICES variables mean. Each runtime reads its own a little differently."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

ROCR, HIP, CUDA = "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"


def visible_to_hip(uuids: Sequence[str], env: Mapping[str, str]) -> list[int]:
    """The positions in `uuids` of the GPUs that a HIP program sees, in its order."""
    visible = list(range(len(uuids)))
    if ROCR in env:
        visible = _select(env[ROCR], uuids, on_repeat="stop")
    if mask := env.get(HIP) or env.get(CUDA):
        survivors = [uuids[position] for position in visible]
        visible = [visible[position] for position in _select(mask, survivors, on_repeat="skip")]
    return visible


def visible_to_cuda(uuids: Sequence[str], env: Mapping[str, str]) -> list[int]:
    return _select(env[CUDA], uuids, on_repeat="fail") if CUDA in env else list(range(len(uuids)))


def joined_mask(masks: Sequence[Mapping[str, str | None]]) -> dict[str, str | None]:
    """From the masks that each pin one GPU, the one that shows them all, in that order."""
    joined = dict(masks[0]) if masks else {}
    own = ROCR if ROCR in joined else CUDA
    if len(masks) > 1:
        joined[own] = ",".join(str(each[own]) for each in masks)
        joined[HIP] = first_ones(len(masks)) if own == ROCR else None
    return joined


def first_ones(count: int) -> str:
    return ",".join(map(str, range(count)))


def hidden_note(total: int, visible: int, variables: Sequence[str], env: Mapping[str, str]) -> list[str]:
    masks = " ".join(f"{name}={env[name]!r}" for name in variables if name in env)
    return [f"{total - visible} of {total} GPUs hidden by {masks}"] if visible < total else []


def _select(mask: str, uuids: Sequence[str], on_repeat: Literal["stop", "skip", "fail"]) -> list[int]:
    chosen: list[int] = []
    for position in _positions(mask, uuids):
        if position not in chosen:
            chosen.append(position)
        elif on_repeat != "skip":
            return chosen if on_repeat == "stop" else []
    return chosen


def _positions(mask: str, uuids: Sequence[str]) -> Iterator[int]:
    """An entry is an index, or the start of exactly one UUID. Any other entry ends the list."""
    for entry in (each.strip().lower() for each in mask.split(",")):
        if re.fullmatch(r"[0-9]{1,9}", entry):
            named = [int(entry)] if int(entry) < len(uuids) else []
        elif re.fullmatch(r"(gpu|mig)-.+", entry):
            named = [position for position, uuid in enumerate(uuids) if uuid.lower().startswith(entry)]
        else:
            return
        if len(named) != 1:
            return
        yield named[0]
