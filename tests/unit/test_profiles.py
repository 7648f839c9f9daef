"""Profiles, as people write and save them."""

import pytest

from tabwire.contract.errors import Refusal
from tabwire.core import profiles
from tabwire.core.profiles import Profiles

WORK = (
    '# 工作\nprovider = "deepseek-web"\nmode = "thinking"\n\n[selectors]\ncomposer = "textarea[placeholder=\'问\']"\n'
)


def read(folder, data, name="work"):
    (folder / f"{name}.toml").write_bytes(data)
    return Profiles(folder).get(name)


def test_a_file_is_laid_over_the_shipped_profile_of_its_provider(tmp_path):
    work, shipped = read(tmp_path, WORK.encode()), Profiles(tmp_path).get("deepseek")

    assert (work.mode, shipped.mode, shipped.name) == ("thinking", "fast", "openclaw-deepseek-chat")
    assert work.send_interval_seconds == shipped.send_interval_seconds > 0
    assert read(tmp_path, b"allow_adopt = true", "doubao").routes == ["samantha", "page"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_how_it_was_saved_makes_no_difference(tmp_path, encoding, line_end):
    assert read(tmp_path, WORK.replace("\n", line_end).encode(encoding)) == read(tmp_path, WORK.encode())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"alow_adopt = true", "unknown field 'alow_adopt' (did you mean 'allow_adopt'?)"),
        (b'allow_adopt = "false"', "'allow_adopt': Input should be a valid boolean"),
        (b"send_interval_seconds = -1", "'send_interval_seconds'"),
        (b'provider = "dubao-web"', "did you mean 'doubao-web'?"),
        (b'routes = ["pages"]', "did you mean 'page'?"),
        (b'selectors.compose = "x"', "did you mean 'composer'?"),
        (b'browser = "../elsewhere"', "'browser'"),
        (b'mode = ""', "'mode'"),
        (b"mode = fast", "line 1, column 8"),
        ("# 工作".encode("gbk"), "Save it as UTF-8"),
        (b"#" * 2_000_000, "over 1,048,576 bytes"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, data, cause):
    with pytest.raises(Refusal) as refusal:
        read(tmp_path, data, "doubao")

    assert str(tmp_path / "doubao.toml") in refusal.value.message
    assert cause in refusal.value.message


def test_a_site_without_a_shipped_profile_fails_alone(tmp_path, monkeypatch):
    monkeypatch.setitem(profiles._SHIPPED, "fourth", "openclaw-fourth-chat")
    monkeypatch.setitem(profiles._SHORT, "openclaw-fourth-chat", "fourth")

    assert [profile.provider for profile in Profiles(tmp_path).usable()] == ["doubao-web", "deepseek-web", "gemini-web"]
    with pytest.raises(Refusal, match=r"Write one: .*fourth\.toml"):
        Profiles(tmp_path).get("fourth")
