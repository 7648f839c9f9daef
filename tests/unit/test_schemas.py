"""Callers' schemas: what fits them, and how the model is told of them."""

from functools import reduce

import pytest

from tabwire.contract.errors import Refusal
from tabwire.hosts.http.completion.schemas import schema_of
from tabwire.hosts.http.completion.tools import notation

BACKTRACKING = "^(a|aa)+$"
LINKED = {"type": "object", "properties": {"next": {"$ref": "#"}}}


def nested(last):
    return reduce(lambda inner, _: {"next": inner}, range(40), last)


@pytest.mark.parametrize(
    "schema", [{"type": "text"}, {"$ref": "#/$defs/missing"}, {"$ref": 7}, {"$schema": []}, {"$ref": "http://["}]
)
def test_an_unusable_schema_is_refused(schema):
    with pytest.raises(Refusal, match="The schema of it cannot be used"):
        schema_of(schema, "it")


@pytest.mark.parametrize(
    ("schema", "fit", "unfit"),
    [
        ({"multipleOf": 0.01}, 19.99, 19.991),
        ({"pattern": r"^\p{L}+$", "items": {"$ref": "#"}}, [["é"]], [["1"]]),
        ({"pattern": BACKTRACKING, "items": {"$ref": "#"}}, ["aaa"], ["a" * 5000 + "!"]),
        ({"patternProperties": {BACKTRACKING: True}, "additionalProperties": False}, {"a": 1}, {"a" * 5000 + "!": 1}),
        ({"pattern": r"^(?!b)(a|aa)+\1$"}, "aa", "a" * 5000 + "!"),
        ({"pattern": "^(?!admin)"}, "root", "admin"),
        ({"anyOf": [LINKED | {"required": ["x"]}, LINKED]}, nested({}), nested(1)),
        ({"uniqueItems": True}, [{"n": n} for n in range(30_000)], [{"n": n % 29_999} for n in range(30_000)]),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "format": "email", "type": "string"}, "x", 1),
        ({"$schema": "urn:unknown", "pattern": "(?<", "type": "string"}, "x", 1),
    ],
)
def test_schemas_as_clients_write_them(schema, fit, unfit):
    checked = schema_of(schema, "it")
    assert checked.problem(fit) is None
    assert 0 < len(checked.problem(unfit)) < 500


def test_only_what_has_one_reading_is_mended():
    number = {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    types = {"a": number, "b": {"type": "boolean"}, "c": {"type": "array"}, "d": {"type": "string"}, "e": number}
    written = {"a": "5", "b": "false", "c": "[1]", "d": 7, "e": "five", "f": "5"}
    meant = {"a": 5, "b": False, "c": [1], "d": "7", "e": "five", "f": "5"}
    assert schema_of({"properties": types}, "it").mended(written) == meant


def test_the_notation_loses_no_constraint():
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Trip",
        "type": "object",
        "properties": {
            "title": {"type": "string", "maxLength": 9, "description": "Short"},
            "stops": {"type": "array", "items": {"$ref": "#/$defs/Stop"}, "minItems": 1},
            "by-way": {"anyOf": [{"enum": ["sea", "air"]}, {"type": "null"}], "default": None},
        },
        "required": ["stops", "id"],
        "additionalProperties": False,
        "$defs": {"Stop": {"type": ["integer", "string"], "not": {"const": 0}}},
    }
    assert notation(schema) == (
        'only {title?: string (maxLength: 9) /* Short */, stops: array<Stop> (minItems: 1), "by-way"?: "sea"|"air"|null'
        ' (default: null), id: any} where Stop = integer|string (not: {"const":0})'
    )
