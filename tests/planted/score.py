"""`python -m tests.planted.score`: how many random changes of one token the quick tier catches."""

import random
from collections import Counter

import click

from tests.planted.bench import Fate, Result, try_mutants
from tests.planted.mutants import NARROWING, Mutant, all_mutants

# What survives one goes on to the next. Together they have both wavefront sizes and every kind of number.
CELLS = (
    "rocm65-gfx942-fp16",
    "rocm65-gfx1100-complex64",
    "rocm65-gfx1100-int8",
    "rocm65-gfx942-float8_e4m3fnuz",
)
# No other test has a number that 32 bits cannot hold, or meets the key that stands for none.
FAR_TESTS = ("-k", "_far or _large or _arguments or infinities")


def show(mutant: Mutant, result: Result) -> None:
    click.echo(f"{result.fate.value:17} {mutant.place}  {mutant.excerpt}  {result.test}", err=True)


@click.command()
@click.argument("places", nargs=-1, metavar="[FILE[:LINE[:COLUMN]]]...")
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--count", default=40, show_default=True, type=click.IntRange(1), help="How many mutants to draw."
)
@click.option("--narrowing", is_flag=True, help="Instead, turn each int64_t into int32_t, in one cell.")
def main(places: tuple[str, ...], seed: int, count: int, narrowing: bool) -> None:
    """Try random mutants of the kernels, or all those at the places given, such as sparse/spmm.hip:40."""
    prefixes = tuple(f"{place.removeprefix('kernels/')}:" for place in places)
    mutants = [each for each in all_mutants() if not places or f"{each.place}:".startswith(prefixes)]
    mutants = [each for each in mutants if each.old == NARROWING or not narrowing]
    if not mutants:
        raise click.UsageError(f"No token can be changed at {', '.join(places)}.")
    click.echo(f"{len(mutants)} mutants are possible.")
    if not (narrowing or places):
        mutants = random.Random(seed).sample(mutants, min(count, len(mutants)))

    results = dict.fromkeys(mutants, Result(Fate.SAME_CODE))
    for cell in CELLS[:1] if narrowing else CELLS:
        if alive := [each for each in mutants if results[each].fate in (Fate.SAME_CODE, Fate.SURVIVED)]:
            tried = try_mutants(cell, alive, FAR_TESTS if narrowing else (), show)
            results |= {each: result for each, result in tried.items() if result.fate is not Fate.SAME_CODE}

    fates = Counter(result.fate for result in results.values())
    click.echo(f"\nOf {len(results)}: {', '.join(f'{fates[fate]} {fate.value}' for fate in Fate)}.")
    for mutant, result in results.items():
        if result.fate in (Fate.SAME_CODE, Fate.SURVIVED):
            click.echo(f"{result.fate.value:17} {mutant.place}  {mutant.excerpt}")


if __name__ == "__main__":
    main()
