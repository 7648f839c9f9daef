"""The image API through the official SDK."""

import base64

import openai
import pytest

from harness.standins import eventually
from web.test_chat import PNG


@pytest.mark.parametrize("site", ["doubao", "gemini"], indirect=True)
def test_an_image_is_made_and_edited_in_conversations_that_then_go(server, world, site):
    world.configure(site, temporary_seconds=3)
    site.next(image=True)
    [original] = world.ask(site, "Draw").all("media")
    site.next(image=True)
    [made] = server.sdk.images.generate(model=site.name, prompt="A cat", size="1024x1536").data
    with open(original["path"], "rb") as file:
        assert base64.b64decode(made.b64_json) == file.read()
    assert site.asked()[-1] == ["Generate an image. Its size should be 1024x1536.\n\nA cat"]
    site.next(image=True)
    files = [("cat.png", base64.b64decode(PNG)), base64.b64decode(PNG)]
    [edited] = server.sdk.images.edit(model=site.name, image=files, prompt="蓝色", response_format="url").data
    assert edited.url.startswith("data:image/png;base64,iVBOR")
    asked = site.conversations()[-1]["messages"][0]
    assert (asked["text"][-2:], [file["name"] for file in asked["attachments"]]) == ("蓝色", ["cat.png", "file-2.png"])
    eventually(lambda: site.asked() == [["Draw"]])


def test_what_cannot_give_an_image_says_why(server, doubao):
    for fields, words in [({"model": "deepseek"}, "makes no images"), ({"prompt": " "}, "'prompt'"), ({"n": 0}, "'n'")]:
        with pytest.raises(openai.BadRequestError, match=words):
            server.sdk.images.generate(**{"prompt": "A cat"} | fields)
    with pytest.raises(openai.BadRequestError, match="'mask'"):
        server.sdk.images.edit(image=b"a", mask=b"b", prompt="A cat")
    for content, kind in (
        (b"junk", "multipart/form-data; boundary=x"),
        (b"", "multipart/form-data"),
        (b'{"prompt": "a"}', ""),
    ):
        assert server.http.post("/v1/images/edits", content=content, headers={"content-type": kind}).status_code == 400
    doubao.next(answer="I would rather not.")
    with pytest.raises(openai.UnprocessableEntityError, match=r"made no image. It said: I would rather not"):
        server.sdk.images.generate(prompt="A cat")
    assert len(doubao.asked()) == 1
