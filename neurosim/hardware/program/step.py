"""A fitted model as one whole program, with its memories sorted into state, scratch and tables."""

from neurosim.hardware.program.bounds import Bounds
from neurosim.hardware.program.calls import Calls
from neurosim.hardware.program.encoding import encoder
from neurosim.hardware.program.entries import LEARNING, Entries, sample_parameter
from neurosim.hardware.program.exportable import exportable_network, has_constant_weights
from neurosim.hardware.program.memories import Memories, UnsupportedError
from neurosim.hardware.program.pruning import prune
from neurosim.hardware.program.readings import reading_powers
from neurosim.hardware.program.statements import Storage, Writer, called_by, reads, writes
from neurosim.hardware.program.window import WindowProgram, window_program
from neurosim.learners.base import Learner
from neurosim.learners.online import OnlineLearner
from neurosim.parts.fields import Learned, Life
from neurosim.stages.window import Window
from neurosim.training import parameters

__all__ = ["LEARNING", "Program"]


class Program:
    """A fitted fixed-point model, as functions on whole numbers.

    Parameters
    ----------
    model : Learner
    capacity : int, optional
        How many units a layer that grows has room for.
    learn : bool, default True
        Whether to include learning. A model that cannot learn sample by sample never does.
    one_entry : bool, default False
        Whether to make one function ``step`` in place of ``predict`` and ``learn``, as a Verilog
        core needs. It only predicts if its target is negative. A regressor's ``step`` takes that
        flag as ``duty``, and its real target after it.
    encodes : bool, default False
        Whether to add the code that turns readings into input codes.
    reports : bool, default True
        Whether to add ``confidence``, which tells after a step how sure its answer was.

    Attributes
    ----------
    network : Network
        A copy of the model's network, with all the room that the hardware has.
    entries : dict of str to Function
        The functions that users call. A step takes a sample and any target. It returns the answer
        that a prediction would give, even if it goes on to learn. There may also be
        ``confidence``, ``end_batch``, and either ``encode`` or a window's ``push`` and ``restart``.
    functions : list of Function
        The entries and all that they call, each after those that it calls.
    equations : list of (Equation, Function)
        Each function that was made for an equation.
    state : list of Storage
        The memories that last from step to step.
    scratch : list of Storage
        The parts' working memory.
    kept : list of Storage
        Further working memory, for what a step must remember about its answer while it learns.
    tables : list of Storage
        The constant arrays.
    frozen : tuple of str
        The hidden layers whose weights and biases are among the `tables`.
    is_constant : bool
        Whether all weights are among the `tables`, as after ``with_constant_weights``.
    is_regressor : bool
        Whether the model is a regressor, whose targets and answers are codes of real values.
    takes_target : bool
        Whether learning needs a target.
    output_span : Span
        The range of the codes of the last layer's outputs.
    rate : Storage or None
        The learning rate, which has `rate_bits` fraction bits. It is None without learning.
    uses_rate : bool
        Whether learning reads the `rate`. Fast learning in ART does not.
    decides_again : bool
        Whether a step that learns decides twice: first for its answer, and then with the target.
    confidence : Confidence or None
        The entry ``confidence``, with the format of its result.
    stalls : StallWatch or None
        The members that tell firmware when learning has stalled.
    stage : Window, DelayLine or None
        What turns the model's readings into samples.
    window : WindowProgram or None
        The code and the memory of a window. A program with `one_entry` has none.
    encodes : bool
        Whether there is code that gives the input codes. Some input formats allow none.
    reading_powers : list of int
        For each feature, the power of ten by which ``encode`` takes its reading multiplied.
    encoding_error : int
        By how many codes ``encode`` may differ from the simulator.
    """

    def __init__(
        self,
        model: Learner,
        capacity: int | None = None,
        learn: bool = True,
        one_entry: bool = False,
        encodes: bool = False,
        reports: bool = True,
    ) -> None:
        self.model, self.network = model, exportable_network(model, capacity)
        self.stage = getattr(model, "stage_", None)
        self.is_constant = has_constant_weights(model)
        can_learn = isinstance(model, OnlineLearner) and not self.is_constant
        self.learns = parameters.flag("learn", learn) and can_learn
        classes = self.network.blueprint.classes
        self.classes = [] if classes is None else classes.tolist()
        self.is_regressor = bool(self.network.blueprint.target_range)
        self.takes_target = bool(self.classes) or self.is_regressor

        written = self._translate(one_entry, reports)
        memories = written.calls.memories
        self.entries = {entry.name: entry for entry in written.functions}
        self.equations, self.formats = written.calls.equations, memories.formats
        self.sizes, self.frozen, self.output_span = (
            memories.sizes,
            memories.frozen,
            memories.output_span,
        )
        self.rate, self.rate_bits = written.rate, written.rate_bits
        self.confidence, self.stalls = written.confidence, written.stalls
        self.kept, self.decides_again = written.kept, written.decides_again
        self._add_front_end(written.calls, encodes, one_entry)

        prune(list(self.entries.values()))
        self.functions = called_by(self.entries.values())
        used = self._used_memories(memories)
        self.state = [memory for memory in used if memory.life is Life.STATE]
        self.scratch = [memory for memory in used if memory.life is Life.SCRATCH]
        self.tables = [memory for memory in used if memory.life is Life.CONSTANT]
        self.uses_rate = any(self.rate in reads(function.body) for function in self.functions)
        if self.rate and not self.uses_rate:  # It keeps its place, for the layout of dumps.
            self.rate.name, self.rate.comment = (
                "unused",
                "a placeholder, as this model has no learning rate",
            )

    def forget(self, writer: Writer) -> None:
        """Clear the single numbers in working memory, after the state was changed from outside.

        Such a number may be a flag that some result, like the mean weights, is still up to date.
        """
        for memory in self.scratch:
            if not memory.shape:
                writer.assign(memory, 0)

    def _translate(self, one_entry: bool, reports: bool) -> Entries:
        """Translate the steps again and again, until the ranges of their variables have settled."""
        bounds = Bounds()
        rate = self.model.stream_rate if self.learns else None
        while True:
            bounds.changed = False
            try:
                written = Entries(Memories(self.network, bounds), rate, one_entry, reports)
            except UnsupportedError as error:
                learner = type(self.model).__name__
                raise ValueError(f"{learner} cannot be exported: {error}") from None
            if not bounds.changed:
                return written

    def _add_front_end(self, calls: Calls, encodes: bool, one_entry: bool) -> None:
        """Add the entries that lead from readings to a sample."""
        memories = calls.memories
        window = self.stage if isinstance(self.stage, Window) and not one_entry else None
        if window:  # Its features are whole numbers already.
            self.reading_powers = [0] * len(window.columns_)
        else:
            self.reading_powers = reading_powers(self.model, self.network)
        made = None
        if encodes:
            made = encoder(calls.arithmetic, sample_parameter(memories), self.reading_powers)
        encode, self.encoding_error = made or (None, 0)
        self.encodes = encode is not None
        self.window: WindowProgram | None = None
        if window:
            self.window = window_program(window, memories, encode, sample_parameter(memories))
            self.entries |= self.window.entries
        elif encode:
            self.entries["encode"] = encode

    def _used_memories(self, memories: Memories) -> list[Storage]:
        """Return the memories that the functions use, with those never written made constant."""
        bodies = [statement for function in self.functions for statement in function.body]
        mentioned, written = reads(bodies) | writes(bodies), writes(bodies) | memories.written
        used = [memory for memory in memories.made.values() if memory in mentioned]
        for memory in used:
            if memory.life is Life.STATE and memory not in written and not self._is_learned(memory):
                memory.life = Life.CONSTANT  # For example, the labels of LVQ's prototypes.
        return used

    def _is_learned(self, memory: Storage) -> bool:
        """Tell whether a memory stays in the state even without learning, so it can be replaced."""
        if self.is_constant:
            return False
        part, name = memory.origin
        kind = self.network.parts.field(part, name).kind
        return isinstance(kind, Learned) or (part == "units" and self.network.parts.grows)
