"""The forms in which models write calls: the asked one, and those that they were trained on."""

import re
from typing import Any, NamedTuple

from tabwire.hosts.http.completion.calls.loose_json import Unreadable, strictly, value_at, whole_value

OPEN, CLOSE = "<tool_call>", "</tool_call>"

_BAR = r"[|｜]{1,2}"
_SPACE = rf"(?: ?{_BAR} ?DSML ?{_BAR} ?|\w{{1,12}}:)?"
_GROUP = r"(?:(?:tool|function)(?:\\?[_-]| )?(?:calls?|use|code)|calls)"
_TOKEN = rf"{_BAR}(?:tool[▁_ ]calls?[▁_ ](?:section_)?|FunctionCalls?)"
# What only a call begins with, whatever follows.
NATIVE_OPENING = rf"<(?:{_TOKEN}begin{_BAR}| ?{_BAR} ?DSML|{_SPACE}invoke name\b|function=\w)"
# What may also be a tag that the model talks about.
TAG_OPENING = rf"(?:\\?< ?{_SPACE}{_GROUP}(?: [^<>\n]{{0,200}})?\\?>|\[tool_calls?\])"

_OPENER = re.compile(rf"\s*+(?:{TAG_OPENING}|<{_TOKEN}begin{_BAR}>)", re.IGNORECASE)
_CLOSER = re.compile(
    rf"\s*+(?:\\?</ ?{_SPACE}(?:{_GROUP}|invoke|parameter|function)\\?>|<{_TOKEN}end{_BAR}>|\[/tool_calls?\])",
    re.IGNORECASE,
)
_NAMED = re.compile(r""" name=["']([^"']+)["']""")
_FENCE = re.compile(r"\s*+`{3,}+\w*+")
_JSON = re.compile(r"\s*+(?=[\[{])")
# After a call's JSON, anything else on its line may be a part of it that a stray quote or brace has cut off.
_AFTER_JSON = re.compile(r"""\s*+(?:\}\s*+(?=\\?<)|,\s*+(?=\{)|(?=\\?<|[{`]|\[/|\Z))|[ \t\r]*+\n(?!\s*+[,}\]"'])""")
_SEPARATOR = rf"<{_BAR}tool[▁_ ]sep{_BAR}>"
_NAME_FIRST = re.compile(rf"\s*+(?:function{_SEPARATOR})?([\w.:/-]++)\s*+(?:{_SEPARATOR}\s*+)?(?:```\w*+\s*+)?(?=\{{)")
_INVOKE = re.compile(rf"""\s*+<{_SPACE}(?:(?:invoke|function) name=["']([^"'<>]++)["'] ?|function=([\w.:/-]++))>""")
_INVOKE_END = re.compile(rf"\s*+</{_SPACE}(?:invoke|function)>")
_PARAMETER = re.compile(
    rf"""\s*+<{_SPACE}parameter(?: name=["']|=)(?P<key>[^"'<>]++)["']?(?: string="(?P<string>true|false)")? ?>"""
    rf"(?P<value>.*?)</{_SPACE}parameter>",
    re.DOTALL,
)
_ELEMENT = re.compile(r"\s*+<(?P<key>[\w.-]++)>(?P<value>.*?)</(?P=key)>", re.DOTALL)
_UNSURE_XML = re.compile(rf"&(?:amp|lt|gt|quot|apos|#\w{{1,8}});|<{_SPACE}(?:parameter|invoke)\b")
_MARKDOWN_ESCAPE = re.compile(r"\\([_<>*\[\]#`~|&!()+.{}-])")
_NAME_KEYS = ("name", "tool", "tool_name", "function")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input")
NO_FORM = "it is not in the form that was asked for"


class Written(NamedTuple):
    """A call as it was written. It is `flat` if its arguments stood beside its name."""

    name: str
    arguments: dict[str, Any]
    flat: bool = False


def run_of_calls(text: str, *, opened: bool = False) -> tuple[list[Written], str]:
    """The calls that `text` begins with, and what follows them. It is `opened` if no tag need come first."""
    if text.startswith("\\<"):
        if "\\\\" in text:
            raise Unreadable("it has Markdown's backslashes in it")
        text = _MARKDOWN_ESCAPE.sub(r"\1", text)
    calls: list[Written] = []
    position, name, owed = 0, None, False
    while True:
        if found := _OPENER.match(text, position):
            position, opened, owed = found.end(), True, True
            name = named[1] if (named := _NAMED.search(found[0])) else None
        elif (found := _CLOSER.match(text, position)) and not owed:
            position, opened = found.end(), False
        elif opened and (found := _FENCE.match(text, position)) and (owed or _CLOSER.match(text, found.end())):
            position = found.end()
        elif body := _invoked(text, position) or (opened and _body(text, position, name, owed)):
            calls += body[0]
            position, name, owed = body[1], None, False
        elif owed or not calls or re.match(rf"\s*+{NATIVE_OPENING}", text[position:], re.IGNORECASE):
            raise Unreadable(NO_FORM)
        else:
            return calls, text[position:]


def _body(text: str, position: int, name: str | None, owed: bool) -> tuple[list[Written], int] | None:
    if owed and (found := _NAME_FIRST.match(text, position)):
        name, position = found[1], found.end()
    if found := _JSON.match(text, position):
        value, end = value_at(text, found.end(), None if name else _CLOSER)
        if not (after := _AFTER_JSON.match(text, end)):
            raise Unreadable("its JSON is malformed")
        return [Written(name, _arguments(value))] if name else _calls_in(value), after.end()
    return _elements(text, position) if owed else None


def _calls_in(value: Any) -> list[Written]:
    if isinstance(value, dict) and value.keys() == {"tool_calls"}:
        value = value["tool_calls"]
    return [_call_in(one) for one in (value if isinstance(value, list) else [value])]


def _call_in(value: Any) -> Written:
    if isinstance(value, dict) and value.keys() <= {"id", "type", "function"}:
        value = value["function"] if isinstance(value.get("function"), dict) else value
    name_key = next((key for key in _NAME_KEYS if isinstance(value, dict) and isinstance(value.get(key), str)), None)
    if not name_key:
        raise Unreadable('it has no "name"')
    rest = {key: inner for key, inner in value.items() if key != name_key}
    arguments_key = next((key for key in _ARGUMENT_KEYS if key in rest), None)
    if not arguments_key:
        return Written(value[name_key], rest, flat=True)
    if rest.keys() - {arguments_key, "id", "type"}:
        raise Unreadable('it has other keys than "name" and "arguments"')
    return Written(value[name_key], _arguments(rest[arguments_key]))


def _arguments(value: Any) -> dict[str, Any]:
    value = whole_value(value) if isinstance(value, str) else {} if value is None else value
    if not isinstance(value, dict):
        raise Unreadable("its arguments are not a JSON object")
    return value


def _invoked(text: str, position: int) -> tuple[list[Written], int] | None:
    if not (opening := _INVOKE.match(text, position)):
        return None
    arguments, position = _values(_PARAMETER, text, opening.end())
    if not (end := _INVOKE_END.match(text, position)):
        raise Unreadable(NO_FORM)
    return [Written(opening[1] or opening[2], arguments)], end.end()


def _elements(text: str, position: int) -> tuple[list[Written], int] | None:
    if not (outer := _ELEMENT.match(text, position)):
        return None
    if outer["key"] in _NAME_KEYS:
        fields, end = _values(_ELEMENT, text, position)
        return [_call_in(fields)], end
    arguments, end = _values(_ELEMENT, outer["value"], 0)
    if outer["value"][end:].strip():
        raise Unreadable(NO_FORM)
    return [Written(outer["key"], arguments)], outer.end()


def _values(pattern: re.Pattern[str], text: str, position: int) -> tuple[dict[str, Any], int]:
    """XML has only text. The tool's schema later says which of it is a number or a list."""
    values: dict[str, Any] = {}
    while found := pattern.match(text, position):
        position, value, is_string = found.end(), found["value"], found.groupdict().get("string")
        if value.startswith("<![CDATA[") and value.endswith("]]>"):
            value = value[len("<![CDATA[") : -len("]]>")]
        elif _UNSURE_XML.search(value):
            raise Unreadable(NO_FORM)
        elif not is_string and value.startswith("\n") and value.endswith("\n"):
            value = value[1:-1]
        if found["key"] in values:
            raise Unreadable("it has the same parameter twice")
        values[found["key"]] = strictly(value) if is_string == "false" else value
    return values, position
