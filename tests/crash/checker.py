"""The three promises, checked against what the sites hold."""

from collections import Counter, defaultdict

from crash.driver import by_guest
from harness import SITES

ON_THE_SITE = {"sent": True, "acknowledged": True, "unsent": False, "queued": False}


def broken_promises(driver):
    """A sentence for each."""
    world = driver.world
    chats = {chat["id"]: chat for site in SITES for chat in world[site].conversations(deleted_too=True)}
    asked = {
        name: [said["text"] for said in chat["messages"] if said["role"] == "user"] for name, chat in chats.items()
    }
    guests = {name for name, chat in chats.items() if by_guest(chat)}
    copies = Counter(text for name, texts in asked.items() for text in texts if name not in guests)
    as_guest = {text for name in guests for text in asked[name]} - copies.keys()
    driver.counts["sent as a guest"] = len(guests)
    return [
        *_sent_once(driver, copies, as_guest),
        *_one_conversation(driver, chats, {name: texts for name, texts in asked.items() if name not in guests}),
        *_deleted(driver, chats, asked),
        *(f"Chrome {process.pid} was left running" for process in world.chromes()),
    ]


def _sent_once(driver, copies, as_guest):
    for message in driver.messages:
        statuses = [status for status, _ in message.outcomes]
        if copies[message.text] > 1:
            yield f"{message.text} was sent {copies[message.text]} times"
        if message.text in as_guest and message.answered:
            yield f"{message.text} got a guest's answer"
        if "confirmed_sent" in statuses and not copies[message.text] and message.text not in as_guest:
            yield f"{message.text} was confirmed, but is not on the site"
        if any(held for _, held in message.outcomes) or (
            statuses[-1] == "rejected_before_send" and copies[message.text]
        ):
            yield f"{message.text} was called unsent, but is on the site"
        if statuses[-1] in (None, "delivery_unknown") and message.owner not in driver.deleted:
            yield f"{message.text} is still unknown, although the site can be read"
    for message, unreleased in driver.given_up:
        if copies[message.text] > (0 if unreleased else 1):
            yield f"{message.text} was given up, but is on the site {copies[message.text]} times"
    for run in driver.world.rows("SELECT send_request_id AS text, state FROM ai_runtime_runs"):
        held = bool(copies[run["text"]])
        if ON_THE_SITE.get(run["state"], held) != held and run["text"] not in as_guest:
            yield f"{run['text']} is stored as {run['state']}, but the site has it {copies[run['text']]} times"


def _one_conversation(driver, chats, asked):
    live = defaultdict(list)
    for name, texts in asked.items():
        owners = {text.partition("#")[0] for text in texts}
        if len(owners) > 1:
            yield f"conversation {name} mixes {sorted(owners)}"
        if not chats[name]["deleted"] and not chats[name]["byHand"]:
            live[owners.pop()].append(name)
    rows = driver.world.rows("SELECT * FROM ai_external_conversation_bindings WHERE status = 'active'")
    bound = {row["remote_conversation_id"]: f"{row['user_id']}.{row['mnote_session_id']}." for row in rows}
    for owner, names in live.items():
        if len(names) > 1:
            yield f"session {owner} has {len(names)} live conversations"
        if owner in driver.deleted:
            yield f"session {owner} was deleted, but its conversation is on the site"
        elif not owner.startswith(bound.get(names[0], "nobody")):
            yield f"session {owner} is not bound to its conversation"
    for name in bound:
        if chats[name]["deleted"]:
            yield f"conversation {name} is active, but gone from the site"


def _deleted(driver, chats, asked):
    for row in driver.world.rows("SELECT * FROM ai_external_conversation_bindings WHERE deleted_at IS NOT NULL"):
        name = row["remote_conversation_id"]
        right = ("remote_delete_failed", False) if by_guest(chats[name]) else ("remote_deleted", True)
        if (row["status"], chats[name]["deleted"]) != right:
            yield f"conversation {name} is {row['status']}, and on the site deleted is {chats[name]['deleted']}"
    for name, text in driver.by_hand.items():
        if chats[name]["deleted"] or asked[name] != [text]:
            yield f"the hand-made chat {name} was touched"
