"""The options that describe a learner, and the single options that several commands share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

import neurosim as ns
from neurosim import files
from neurosim.cli._data import DataOptions
from neurosim.cli._decorators import gathered, option
from neurosim.cli._values import read_precision, read_scale, read_setting

if TYPE_CHECKING:
    from neurosim.formats.precision import Precision
    from neurosim.learners.base import Learner

TARGETS = "cortex-m0, cortex-m4, atmega328p, ice40-up5k, ecp5-25k or artix7-35t"

_WITH_OWN_OPTION = {
    "precision": "--precision",
    "scale": "--scale",
    "random_state": "the seed option",
}


@dataclass(frozen=True)
class ModelOptions:
    """A learner, as ``--model``, ``--param``, ``--precision`` and ``--scale`` describe it."""

    name: str
    settings: tuple[str, ...]
    precisions: tuple[str, ...]
    scale: str | None

    @property
    def precision(self) -> Precision:
        """All the ``--precision`` options, as one value for ``precision=``."""
        return read_precision(self.precisions)

    @property
    def pins(self) -> Precision:
        """The ``--precision`` options of a study that chooses the other signals' formats itself."""
        if unnamed := [text for text in self.precisions if "=" not in text]:
            raise ValueError(
                "this command chooses the word lengths itself, so --precision pins one signal "
                f"that it must leave alone: write it like accumulator=24, not {unnamed[0]!r}"
            )
        return self.precision or {}

    def build(self, data: DataOptions, **overrides: object) -> Learner:
        """Return the unfitted learner, with further parameters such as ``random_state``."""
        if self.name is None:
            raise click.UsageError(
                f"Missing option '--model'. Choose from {', '.join(ns.LEARNERS)}."
            )
        from neurosim.study.recipes import usual_scale

        learner_class = getattr(ns, ns.LEARNERS[self.name])
        scale = (
            read_scale(self.scale) if self.scale else usual_scale(learner_class, bool(data.taps))
        )
        given = {"precision": self.precision, "scale": scale} | overrides
        return self.apply_settings(learner_class()).set_params(**given)

    def apply_settings(self, model: Learner) -> Learner:
        """Set the parameters of ``--param`` on a learner, and return the learner."""
        settings = dict(map(read_setting, self.settings))
        known = [name for name in model.get_params(deep=False) if name not in _WITH_OWN_OPTION]
        for name in settings:
            if name in _WITH_OWN_OPTION:
                raise ValueError(f"{name} is set by {_WITH_OWN_OPTION[name]}, not by --param")
            if name.partition("__")[0] not in known:
                learner = self.name or type(model).__name__
                raise ValueError(f"{learner} has no parameter {name!r}: use {', '.join(known)}")
        return model.set_params(**settings)


def protect(*inputs: str | None) -> None:
    """Make sure that nothing which the running command writes replaces one of these files."""
    click.get_current_context().with_resource(files.protecting(*inputs))


def check_output(
    out: str | Path, *inputs: str | None, kind: files.Kind = files.ANSWERS, force: bool = False
) -> None:
    """Refuse, before any work, to write over an input or over a file of another kind."""
    protect(*inputs)
    files.check(out, kind, force)


def show_python(*lines: str) -> None:
    """Print the Python that does the same as a command, with its imports."""
    from neurosim.reports.python_text import with_imports

    click.echo("\n    ".join(["\nIn Python:", *with_imports(*lines)]))


scale_option = option(
    "--scale",
    metavar="KIND",
    help="How each feature is scaled before the learner sees it: minmax (to the range 0 to 1), "
    "standard (to mean 0 and deviation 1), sigmoid, none, or known bounds as LOW,HIGH. By default "
    "it is the learner's own scale, or minmax if it has none. With --taps the default is none.",
)

model_options = gathered(
    "model",
    ModelOptions,
    option(
        "--model",
        "name",
        type=click.Choice(list(ns.LEARNERS), case_sensitive=False),
        metavar="NAME",
        help=f"The learner to train: {', '.join(ns.LEARNERS)}.",
    ),
    option(
        "--param",
        "-p",
        "settings",
        metavar="NAME=VALUE",
        multiple=True,
        help="Set a parameter of the learner, such as epochs=10, hidden=64,32 or "
        "learning_rate=2^-6. You can repeat the option.",
    ),
    option(
        "--precision",
        "precisions",
        metavar="[SIGNAL=]FORMAT",
        multiple=True,
        help="A word length such as 8, or a format such as s8/6 (signed, 8 bits, of which 6 are "
        "fraction bits). Alone it applies to the inputs and the weights. After a name, as in "
        "weight=s10/9:stochastic, it applies to that signal. You can repeat the option.",
    ),
    scale_option,
)

force_option = option(
    "--force",
    is_flag=True,
    help="Write over existing files even if they are not earlier outputs of the same kind. The "
    "command's own inputs are never replaced.",
)
seed_option = option(
    "--seed",
    metavar="N",
    default=0,
    help="The seed for all random choices, such as the starting weights and the order of the rows.",
)
normal_option = option(
    "--normal",
    metavar="LABEL",
    help="For --model novelty: the label of the normal rows, which are the only ones that the "
    "detector learns from. By default it is the commonest label.",
)
