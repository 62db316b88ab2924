from pathlib import Path

import pytest

from gfxmatrix.matrix import settings
from gfxmatrix.matrix.conditions import BUILT_IN_KEYS
from gfxmatrix.matrix.dtypes import DTYPES

PAGE = (Path(__file__).parents[3] / "docs/matrix.md").read_text()
TABLES = {
    table.__name__: table.__struct_fields__
    for table in settings.Table.__subclasses__()
    if table not in (settings.FileSettings, settings.AxesSettings)
}
NAMES = {**TABLES, "match keys": BUILT_IN_KEYS, "dtypes": list(DTYPES)[:10]}


@pytest.mark.parametrize("topic", NAMES)
def test_the_reference_has_every_name(topic):
    assert [name for name in NAMES[topic] if f"`{name}`" not in PAGE and f"\n{name} = " not in PAGE] == []
