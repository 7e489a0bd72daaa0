"""The examples run, and so does the code in the docs."""

import inspect
import re
import runpy
import shlex
import subprocess

import numpy as np
import pytest
from matplotlib import pyplot
from support import ROOT, command, needs

import neurosim as ns

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {
    "export.md": needs("gcc"),
    "hardware.md": needs("gcc"),
    "simulate.py": needs("iverilog"),
    "verilog.md": needs("iverilog"),
    "windows.md": needs("gcc"),
}
SHOWN = {
    "art_step_by_step.py": r"learns to",
    "association_layer.py": r"Perceptron, float64: [45]\d\.\d%\n.*float64: (9\d|100)\.\d%",
    "c_means.py": r"float64: centres \[\[4\.87, 20\.18\], \[9\.85, 19\.85\]\]",
    "echo_canceller.py": r"12 bits +-[34]\d[\s\S]*floor .* by -[\s\S]*wider weights +-6[56]",
    "fixed_against_float.py": r"float8_e4m3fn",
    "generalised_lvq.py": r"scores (9\d|100)\.\d%",
    "lvq_digits.py": r"hybrid, float64: 470 of 540",
    "lvq_step_by_step.py": r"\[ 0\. +0\.1 +1\.09 +0\.9 \]",
    "mark_one_letters.py": r"potentiometers: 9\d",
    "perceptron.py": r"^separable, precision=None: 100%",
    "self_organising_map.py": r"Learning .*needs \d+ bits",
    "rounding_in_a_deep_net.py": r" 6 +[0-6]?\d\.\d% +9\d\.\d%",
    "sigmoid_net.py": r"PLAN: 9\d",
    "simulate.py": r"All 750 steps match.*\n.*first difference",
    "ternary_weights.py": r"trained with ternary weights: 9\d[\s\S]*\[-1, 0, 1\]",
    "theory.py": r"at most \d\d% of Novikoff's bound[\s\S]*float64: a capacity of 1\.[89]",
    "traced_streams.py": r"the next +9\d\.\d[\s\S]*trend rule \(past\) +(0\.[5-9]|1\.[0-2])",
    "why_six_bits_fail.py": r"updates are lost[\s\S]*weights drift",
}


def each(paths):
    return [pytest.param(path, id=path.name, marks=PROGRAMS.get(path.name, ())) for path in paths]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with np.printoptions():  # An example may change how arrays print.
        yield
    pyplot.close("all")


@pytest.mark.parametrize("script", each(sorted((ROOT / "examples").rglob("*.py"))))
def test_example(script, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert re.search(SHOWN[script.name], capsys.readouterr().out)


def run_commands(code):
    for line in re.findall(r"^\$ (.*)", code.replace("\\\n", ""), re.MULTILINE):
        if line.startswith("neurosim"):
            result = command(*shlex.split(line, comments=True)[1:])
            assert result.exit_code == 0, result.output
            print(result.output)
        else:
            subprocess.run(line, shell=True, check=True)


def assert_was_printed(shown, printed):
    """Check a page's copy of some output, which may be wrapped anew, and cut at a line of `...`."""
    for piece in re.split(r"^ *\.\.\.$", shown, flags=re.MULTILINE):
        assert " ".join(piece.split()) in " ".join(printed.split())


@pytest.mark.parametrize("page", each(PAGES))
def test_page(page, tmp_path, capfd):
    """Run Python and `$` lines, and save a block of C under the name in its first comment.

    If the next block is marked as text, it must show what that code printed. Output that depends
    on the version of a compiler is left unmarked.
    """
    text, names, printed = page.read_text(encoding="utf-8"), {}, ""
    for block in re.finditer(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        language, code = block.groups()
        if language == "text" and printed:
            assert_was_printed(code, printed)
        if language == "python":
            (script := tmp_path / f"block_{len(names)}.py").write_text(code, encoding="utf-8")
            names = runpy.run_path(str(script), names)
        if language == "c":
            (tmp_path / code.split()[1]).write_text(code)
        run_commands(code)
        printed = capfd.readouterr().out


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text(encoding="utf-8")))
    assert linked == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("module", [ns, ns.plot])
def test_every_public_function_and_class_explains_each_parameter(module):
    unexplained = []
    for name in module.__all__:
        public = getattr(module, name)
        is_class = inspect.isclass(public) and not issubclass(public, Exception)
        if inspect.isfunction(public) or is_class:
            # NumPy's style names parameters at the start of a line, and explains them below it.
            entries = re.findall(r"^(\S.*?)(?: :.*)?\n +\S", inspect.getdoc(public), re.MULTILINE)
            explained = set(re.findall(r"\w+", " ".join(entries)))
            unexplained += [
                f"{name}({parameter})"
                for parameter in inspect.signature(public).parameters
                if parameter not in explained
            ]
    assert not unexplained, ", ".join(unexplained)
