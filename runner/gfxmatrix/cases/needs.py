"""What a case's own fields say about where it runs: its dtype, hardware and memory."""

from gfxmatrix.cases.expand import Case
from gfxmatrix.matrix.dtypes import DTYPES

# rocSPARSE's unsigned cases share the signed cells.
_DTYPES = {dtype.rocm_name: dtype.name for dtype in DTYPES.values() if dtype.rocm_name} | {
    "u8_r": "int8",
    "u32_r": "int32",
}
# Where the inputs differ, as in a real matrix times a complex vector, x has the wider type.
_PRECISION_FIELDS = ("x_type", "a_type", "compute_type")


def input_dtype(case: Case) -> str | None:
    """A routine reads only some of the precision fields, so one that the entry changed comes first."""
    changed = case.changed_fields()
    fields = [name for source in (changed, case) for name in _PRECISION_FIELDS if name in source]
    return _DTYPES.get(case[fields[0]]) if fields else None


def hardware_objection(case: Case, arch: str | None) -> str | None:
    """Why the case does not run on `arch`, which is None outside a cell."""
    wanted = str(case.get("hardware", "all"))
    if wanted.startswith("gfx"):
        return None if arch and arch.startswith(wanted) else f"the case is for {wanted} only"
    excluded = str(case.get("skip_hardware", "none")).replace(",", " ").split()
    if arch and arch.startswith(tuple(excluded)):
        return f"the case's skip_hardware lists {arch}"
    return None


def declared_memory(case: Case) -> tuple[int, int]:
    """Bytes on the device and on the host."""
    device = max(case.get("req_memory", 0), case.get("device_memory_gb", 0))
    return int(device * 2**30), int(case.get("host_memory_gb", 0) * 2**30)
