"""Shell lines for what a job's container lacks: programs, a lasting ccache, and the service's signal."""

from collections.abc import Sequence

CCACHE = ".gfxmatrix/ccache"
USE_LASTING_CCACHE = (
    '[ -z "${GFXMATRIX_IMAGE:-}" ] ||\n'
    f'  export CCACHE_DIR="${{CCACHE_DIR:-$PWD/{CCACHE}}}" CCACHE_MAXSIZE="${{CCACHE_MAXSIZE:-1G}}"'
)

# A process's id and its start time, which together name no other. A zombie has neither.
_IDENTITY = 'identity() { sed -n "s/ (.*) [^Z] / /p" "/proc/$1/stat" 2> /dev/null | cut -d " " -f 1,20; }'
_RECORD = '"$RUNNER_TEMP/gfxmatrix-process"'
NOTE_PROCESS = f'{_IDENTITY}\n[ -z "${{RUNNER_TEMP:-}}" ] || identity $$ > {_RECORD}'
STOP_NOTED_PROCESS = f"""\
{_IDENTITY}
noted="$(cat {_RECORD} 2> /dev/null)" || exit 0
is_running() {{ [ -n "$noted" ] && [ "$(identity "${{noted% *}}")" = "$noted" ]; }}
if is_running; then kill -TERM "${{noted% *}}" || true; fi
while is_running; do sleep 0.2; done"""

_ADD_PROGRAM = """\
add() {
  command -v "$1" > /dev/null && return
  if command -v apt-get > /dev/null; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$1" && return
  elif command -v dnf > /dev/null; then
    dnf install -q -y "$1" && return
  fi
  echo "warning: this image has no $1, and it could not be installed" >&2
}"""


def add_programs(for_builds: Sequence[str]) -> str:
    """AMD's images lack these, and git. It never fails, since `[ci] setup` may still bring them."""
    return "\n".join([_ADD_PROGRAM, *(f"add {name}" for name in ("git", *for_builds))])
