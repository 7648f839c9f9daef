from tabwire.sites.gemini import facts
from tabwire.sites.gemini.decoder import GeminiStream
from tabwire.sites.gemini.driver import GeminiDriver
from tabwire.sites.gemini.redaction import redact
from tabwire.sites.gemini.routes import PageRoute, harmless
from tabwire.sites.protocol import Site


def _url(conversation_id: str | None, account_index: int) -> str:
    prefix = f"/u/{account_index}" if account_index else ""
    return f"{facts.ORIGIN}{prefix}/app" + (f"/{conversation_id.removeprefix('c_')}" if conversation_id else "")


GEMINI = Site(
    name="gemini",
    title="Gemini",
    provider="gemini-web",
    url=_url,
    conversation_id_pattern=r"c_[0-9a-f]{8,64}",
    id_prefix="c_",
    gated_urls=[f"{facts.CHANNEL}*", f"{facts.ORIGIN}/*{facts.STREAM_GENERATE}*"],
    harmless=harmless,
    selectors=facts.SELECTORS,
    modes=None,
    usual_modes=list(facts.MODE_NUMBERS),
    routes={"page": PageRoute},
    driver=GeminiDriver,
    decoder=GeminiStream,
    redact=redact,
    # One report has the site cutting prompts silently at about 130,000 bytes.
    prompt_limit=128_000,
    prompt_unit="bytes",
    max_files=10,
    max_file_bytes=100 * 2**20,
    media_hosts=(".googleusercontent.com", ".google.com"),
    rest_seconds=300,
)
