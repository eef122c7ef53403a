"""junit.xml. `failed` is a failure, `inconclusive` an error and `known-bug` a skip."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from reconverge.base.files import write_whole
from reconverge.base.printable import plain, printable
from reconverge.reports import let_pass
from reconverge.reports.results.summary import Summary

FILE = "junit.xml"
_TAGS = {"failed": "failure", "inconclusive": "error", "known-bug": "skipped"}


def write(summary: Summary, folder: Path) -> None:
    tags = Counter(_TAGS.get(result.verdict) for result in summary.results)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="reconverge",
        tests=str(len(summary.results)),
        failures=str(tags["failure"]),
        errors=str(tags["error"]),
        skipped=str(tags["skipped"]),
        time=f"{sum(result.seconds for result in summary.results):.2f}",
    )
    for result in summary.results:
        file, _, name = result.test.partition("::")
        module = file.removesuffix(".py").replace("/", ".")
        case = ElementTree.SubElement(
            suite, "testcase", classname=module, name=name, time=str(result.seconds)
        )
        if tag := _TAGS.get(result.verdict):
            first = plain(result.message.partition("\n")[0])
            outcome = ElementTree.SubElement(case, tag, type=result.verdict, message=first)
            outcome.text = result.message
        if lines := [f"let pass: {line}" for line in let_pass.listed([result])]:
            ElementTree.SubElement(case, "system-out").text = printable("\n".join(lines))
    ElementTree.indent(root)
    write_whole(folder / FILE, ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n")
