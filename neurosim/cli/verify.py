"""``neurosim verify``."""

import click

import neurosim as ns


@click.command("verify")
@click.argument("vectors")
@click.argument("dump")
def command(vectors: str, dump: str) -> None:
    """Name the first step, unit and signal where a simulation differs.

    VECTORS is the folder of golden vectors. DUMP is a file with lines of STEP SIGNAL UNIT INDEX
    HEX, or a folder of $writememh files such as weight.mem. A difference exits with 1.
    """
    verdict = ns.verify(vectors, dump)
    click.echo(verdict)
    if not verdict:
        raise click.exceptions.Exit(1)
