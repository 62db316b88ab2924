"""The summary as data, for scripts. Later releases only add keys."""

from typing import Any

import msgspec

from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.summary import Summary
from gfxmatrix.results.base import NoBase
from gfxmatrix.results.review import Review


def summary_json(summary: Summary, review: Review | None = None) -> bytes:
    cells = [
        {
            "cell": row.result.cell,
            "shard": row.result.shard,
            "status": row.result.status,
            "ran_on": row.result.ran_on,
            "note": row.result.note,
            "sanitized": row.result.sanitized,
            "counts": dict(row.counts),
        }
        for row in summary.rows
    ]
    data = {
        "verdict": summary.verdict,
        "counts": dict(summary.counts),
        "incomplete": summary.gaps,
        "missing": summary.missing,
        "causes": list(map(_cause, summary.causes)),
        "cells": cells,
        "gpu_time": [each._asdict() for each in summary.gpu_times],
        "base": review and _review(review),
    }
    return msgspec.json.format(msgspec.json.encode(data)) + b"\n"


def _review(review: Review) -> dict[str, Any]:
    base = review.base
    breaches = [each._asdict() for each in review.breaches]
    if isinstance(base, NoBase):
        return {"found": False, "why": base.why, "breaches": breaches}
    return {
        "found": True,
        "commit": base.commit,
        "is_merge_base": review.is_exact,
        "breaches": breaches,
        "compared": review.compared,
        "changes" if review.is_exact else "differences": dict(review.topics),
        "growths": review.growths,
        "added_with_scratch": review.new_with_scratch,
        "notes": [each._asdict() for each in review.notes],
    }


def _cause(cause: Cause) -> dict[str, Any]:
    return {
        "kind": cause.kind,
        "outcome": cause.label,
        "fails_run": cause.fails_run,
        "subjects": cause.subjects,
        "count": cause.count,
        "cells": cause.cells,
        "where": cause.scope.text,
        "axes": dict(cause.scope.values),
        "alternatives": cause.scope.alternatives,
        "history": dict(cause.novelties),
        "message": cause.message,
        "command": cause.command,
        "finding": cause.finding,
    }
