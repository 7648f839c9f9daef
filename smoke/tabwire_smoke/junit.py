"""Runs of the marker flow as JUnit XML: a suite for each run, a case for each step."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tabwire_smoke.record import Record, Verdict

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {Verdict.FAILED: "failure", Verdict.SKIPPED: "skipped"}


def as_junit(records: Sequence[Record]) -> str:
    root = Element("testsuites", name="tabwire smoke")
    for record in records:
        name = f"smoke.{record.profile}"
        suite = SubElement(
            root,
            "testsuite",
            name=name,
            tests=str(len(record.steps)),
            failures=str(record.count(Verdict.FAILED)),
            errors="0",
            skipped=str(record.count(Verdict.SKIPPED)),
            time=f"{record.seconds:.3f}",
            timestamp=record.started.strftime("%Y-%m-%dT%H:%M:%S"),
        )
        for step in record.steps:
            case = SubElement(suite, "testcase", classname=name, name=step.title, time=f"{step.seconds:.3f}")
            if step.verdict in _TAGS:
                SubElement(case, _TAGS[step.verdict], message=step.detail)
            else:
                SubElement(case, "system-out").text = step.detail
    indent(root)
    return _NOT_XML.sub("\ufffd", f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n')
