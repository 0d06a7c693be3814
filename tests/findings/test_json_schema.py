import json

import jsonschema
import pytest

from reaudit.findings.project import read_project
from tests.public_data import ROOT


def validator(lab, name):
    lab.cli("schema")
    schema = json.loads(lab.read(f".schemas/{name}.json"))
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_findings_here_are_valid(lab):
    project, findings = read_project(ROOT), validator(lab, "finding")
    validator(lab, "datasets").validate(project.datasets_file.data)
    for finding in project.findings.values():
        findings.validate(finding.source.data)


@pytest.mark.parametrize(
    "front",
    [
        {"titel": "t"},
        {"claims": {"c": {"text": "t", "status": "supported"}}},
        {"claims": {"c": {"text": "t", "mode": "sure"}}},
        {"analyses": {"a": {"kind": "ecotype"}}},
        {"analyses": {"a": {"kind": "ecotypes", "data": "d", "k": 3, "method": "pam"}}},
        {"analyses": {"a": {"kind": "ecotypes", "data": "d"}}},
    ],
)
def test_mistakes_are_marked(lab, front):
    assert not validator(lab, "finding").is_valid(front)
