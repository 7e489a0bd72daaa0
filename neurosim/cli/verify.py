"""``neurosim verify``."""

import click

import neurosim as ns
from neurosim.cli._decorators import option, subcommand


@subcommand("verify")
@click.argument("vectors")
@click.argument("dump")
@option(
    "--partial",
    is_flag=True,
    help="Accept a dump in which signals stop early or have gaps. By default that is a failure.",
)
def command(vectors: str, dump: str, partial: bool) -> None:
    """Find where your hardware first differs from golden vectors.

    VECTORS is the folder that neurosim vectors has written. DUMP holds the values from your own
    simulation. It is either a text file with lines of STEP SIGNAL UNIT INDEX HEX, or a folder of
    $writememh files such as weight.mem.

    The command names the first step, unit and signal that differ. It exits with 0 if all values
    match, and with 1 if there is a difference or a gap.

    Example:
      neurosim verify vectors/ dump.txt
    """
    verdict = ns.verify(vectors, dump, partial=partial)
    click.echo(verdict)
    if not verdict:
        raise click.exceptions.Exit(1)
