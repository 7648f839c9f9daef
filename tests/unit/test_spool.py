"""Attachments on their way to the disk."""

import hashlib
from base64 import b64encode

import pytest

from tabwire.contract.errors import Refusal
from tabwire.contract.requests import Attachment
from tabwire.core.send.spool import Spool
from tabwire.sites.catalog import site_named

SITE = site_named("gemini")


def inline(name="a.txt", content=b"notes", kind=None):
    return Attachment(name=name, data=b64encode(content).decode(), media_type=kind)


def test_past_the_budget_a_request_is_refused_until_there_is_room(tmp_path, run_async):
    spool, content = Spool(tmp_path / "spool", budget=5_000_000), bytes(range(256)) * 10_001
    first = run_async(spool.take([inline(content=content)], SITE))
    assert (first.uploads[0].source.read_bytes(), first.digests) == (content, [hashlib.sha256(content).digest()])

    with pytest.raises(Refusal, match="5,000,000 bytes") as refusal:
        run_async(spool.take([inline(content=content)], SITE))
    assert refusal.value.reason == "queue_full"

    spool.release(first)
    assert list((tmp_path / "spool").iterdir()) == []
    assert run_async(spool.take([inline(content=content)], SITE)).size == len(content)


@pytest.mark.parametrize(
    ("name", "kind", "kept"),
    [
        ("报告 (1).pdf", None, "报告 (1).pdf"),
        ("../../outside.txt", None, "outside.txt"),
        ("..", None, "file"),
        ("photo", "image/png", "photo.png"),
        ("字" * 250 + ".txt", None, "字" * 63 + ".txt"),
    ],
)
def test_a_name_stays_a_name(tmp_path, run_async, name, kind, kept):
    files = run_async(Spool(tmp_path).take([inline(name, kind=kind)] * 2, SITE))

    assert [(upload.name, upload.source.name) for upload in files.uploads] == [(kept, kept)] * 2
    assert sorted(path for path in tmp_path.rglob("*") if path.is_file()) == [upload.source for upload in files.uploads]


@pytest.mark.parametrize("data", ["", "not base64!", "bm90ZXM"])
def test_bad_data_is_refused_by_name_and_leaves_nothing(tmp_path, run_async, data):
    with pytest.raises(Refusal, match=r"'b\.txt' cannot be sent"):
        run_async(Spool(tmp_path).take([inline(), Attachment(name="b.txt", data=data)], SITE))

    assert list(tmp_path.iterdir()) == []
