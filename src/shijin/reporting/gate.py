"""A gate's checks, in words and as JUnit XML."""

from pathlib import Path
from xml.etree import ElementTree

from shijin.analysis.gate import Check, Gate
from shijin.errors import InputError
from shijin.files import replacing, starts_with
from shijin.text.display import printable


def subject(check: Check) -> str:
    return f"{check.rule} ({', '.join(f'{key}={value}' for key, value in check.estimate.group.items())})"


def evidence(check: Check) -> list[str]:
    one = check.estimate
    sizes = f"n={one.n}, missing {one.missing}"
    if one.value is None:
        return [f"literal: no value ({sizes})"]
    figure = f"{one.value:.4f} [{one.low:.4f}, {one.high:.4f}]"
    literal = f"literal: {'met' if check.literal else 'not met'}, {figure}, {sizes}"
    if check.margin is None:
        return [literal, "margin: unknown, as the missing labels could change this figure by any amount"]
    against = ", with all that is missing or unanswered counted against it" if one.range else ""
    return [
        literal,
        f"margin: {check.margin:+.4f} between the bound and the worst that the evidence allows{against}",
    ]


def write_junit(gate: Gate, path: Path) -> None:
    """Too little evidence is a failure too: CI would let a skipped test through."""
    if path.is_file() and path.suffix.lower() != ".xml" and not starts_with(path, b"<?xml"):
        raise InputError(f"{path}: this is no JUnit report, and would be lost. Give --junit another name.")
    failures = sum(check.outcome != "pass" for check in gate.checks)
    counts = {"tests": str(len(gate.checks)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="shijin gate")
    for check in gate.checks:
        case = ElementTree.SubElement(
            suite, "testcase", classname="shijin.gate", name=printable(subject(check))
        )
        details = "\n".join(evidence(check))
        if check.outcome != "pass":
            ElementTree.SubElement(case, "failure", type=check.outcome, message=check.outcome).text = details
        ElementTree.SubElement(case, "system-out").text = details
    ElementTree.indent(root)
    with replacing(path) as draft:
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)
