"""What a conversation is told of a changed system text, and what counts as a clock in one."""

import pytest

from tabwire.core.send.system_changes import changes
from tabwire.core.sessions.proof import without_clocks

RULES = "".join(f"Rule {number} is to be kept.\n" for number in range(200))
ONE_LINE = RULES.replace("\n", " ")
WORDS = ONE_LINE.replace(".", "")


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (f"It is 09:00.\n{RULES}", f"It is 09:01.\n{RULES}", "Replace:\nIt is 09:00.\nwith:\nIt is 09:01."),
        (f"{ONE_LINE}It is 9. {ONE_LINE}", f"{ONE_LINE}It is 10. {ONE_LINE}", "with:\n It is 10."),
        (f"{WORDS}at 09:00 {WORDS}", f"{WORDS}at 09:01 {WORDS}", "kept at 09:01 Rule 0"),
        (RULES, RULES.replace("Rule 8 ", "Eat plums.\nRule 8 "), 'Add after "Rule 7 is to be kept.":\nEat plums.'),
        (RULES + "Old. " * 2000, RULES, "Remove:\nOld."),
        (RULES, RULES.replace("Rule 3 is to be kept.\n", "") + "Rule 3 is to be kept.", "Remove:\nRule 3"),
    ],
    ids=range(6),
)
def test_only_the_changed_part_is_told(old, new, told):
    assert told in changes(old, new)
    assert len(changes(old, new)) < 400


def test_a_text_that_is_mostly_new_is_told_whole():
    assert changes(RULES, RULES.upper()) == RULES.upper()


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Now: 2027-01-04T09:00:01.123Z", "Now: 2027-02-15T17:31:59.9Z", True),
        ("Monday, January 4, 2027 9:05 AM", "Friday, March 12, 2027 11:45 PM", True),
        ("Mon Jan  4 09:00:00 2027", "Tue Feb 16 10:01:02 2027", True),
        ("2027年1月4日 星期一 上午9点05分", "2027年12月14日 星期二 下午3点15分", True),
        ("4/1/2027", "15/12/2027", True),
        ("The account is 4711", "The account is 4712", False),
        ("The host is 10.0.0.1:8080", "The host is 10.0.0.2:8080", False),
        ("You help May", "You help June", False),
    ],
)
def test_clocks_are_set_aside_and_nothing_else(one, other, same):
    assert (without_clocks(one) == without_clocks(other)) is same
