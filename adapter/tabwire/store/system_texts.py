"""The system text that each conversation was last given."""

from tabwire.store.database import Database
from tabwire.store.rows import Run


class SystemTexts:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def swap(self, run: Run, told: str | None, digest: str, text: str) -> str | None:
        """Keep `text`, and give the one whose digest is `told`. That is kept too, in case the turn is never sent."""
        own = "session_ref = :session AND provider = :provider"
        values = {"session": run.session_ref, "provider": run.provider, "run": run.id}
        values |= {"told": told, "digest": digest, "text": text}
        async with self._database.transaction() as execute:
            await execute(f"DELETE FROM system_texts WHERE {own} AND digest IS NOT :told", values)
            rows = await execute(f"SELECT text FROM system_texts WHERE {own}", values)
            await execute(
                """INSERT INTO system_texts SELECT :session, :provider, :digest, :text FROM ai_runtime_runs
                   WHERE id = :run AND deleted_at IS NULL""",
                values,
            )
        return rows[0][0] if rows else None
