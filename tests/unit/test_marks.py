"""The bytes by which a transcript is known again."""

from hypothesis import given
from hypothesis import strategies as st

from tabwire.contract.transcripts import Message
from tabwire.core.sessions.marks import essence_of

TEXTS = st.text("a:ÿþýü中\ud800", max_size=3)
TRANSCRIPTS = st.lists(st.builds(Message, st.sampled_from(["user", "assistant", "tool"]), TEXTS), max_size=3)


@given(TRANSCRIPTS, TRANSCRIPTS)
def test_transcripts_join_as_their_essences_do_and_differ_as_they_do(one, other):
    assert essence_of(one + other) == essence_of(one) + essence_of(other)
    assert (essence_of(one) == essence_of(other)) == (one == other)


def test_no_text_passes_for_two_messages():
    two = essence_of([Message("user", "a"), Message("assistant", "b")])

    assert essence_of([Message("user", two[1:].decode("latin-1"))]) != two
    assert essence_of([Message("user", two[1:].decode(errors="surrogateescape"))]) != two
