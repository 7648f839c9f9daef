"""The store as one object."""

import json
from pathlib import Path

from tabwire.store.audit import AuditLog
from tabwire.store.bindings import Bindings
from tabwire.store.database import Database
from tabwire.store.erasures import Erasures
from tabwire.store.listing import Listing
from tabwire.store.rows import AccountState
from tabwire.store.runs import Runs
from tabwire.store.search import SearchIndex
from tabwire.store.sessions import Sessions
from tabwire.store.system_texts import SystemTexts


class Store:
    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        self.sessions = Sessions(self.database)
        self.bindings = Bindings(self.database)
        self.runs = Runs(self.database)
        self.listing = Listing(self.database)
        self.search = SearchIndex(self.database)
        self.erasures = Erasures(self.database)
        self.system_texts = SystemTexts(self.database)
        self.audit = AuditLog(self.database)

    async def account(self, account_key: str) -> AccountState:
        rows = await self.database.execute("SELECT state_json FROM accounts WHERE account_key = ?", (account_key,))
        return AccountState(**json.loads(rows[0][0])) if rows else AccountState()

    async def save_account(self, account_key: str, state: AccountState) -> None:
        await self.database.execute(
            "INSERT OR REPLACE INTO accounts VALUES (?, ?)", (account_key, json.dumps(vars(state)))
        )
