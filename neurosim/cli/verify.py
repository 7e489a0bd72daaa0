"""``neurosim verify``."""

import click

import neurosim as ns
from neurosim.cli._decorators import option


@click.command("verify")
@click.argument("vectors")
@click.argument("dump")
@option("--partial", is_flag=True, help="Let signals stop early or have gaps.")
def command(vectors: str, dump: str, partial: bool) -> None:
    """Name the first step, unit and signal where a simulation differs.

    VECTORS is the folder of golden vectors. DUMP is a file with lines of STEP SIGNAL UNIT INDEX
    HEX, or a folder of $writememh files such as weight.mem. A difference or a gap exits with 1.
    """
    verdict = ns.verify(vectors, dump, partial=partial)
    click.echo(verdict)
    if not verdict:
        raise click.exceptions.Exit(1)
