from tabwire.sites.deepseek import facts
from tabwire.sites.deepseek.decoder import DeepSeekStream
from tabwire.sites.deepseek.driver import DeepSeekDriver
from tabwire.sites.deepseek.redaction import redact
from tabwire.sites.deepseek.routes import PageRoute
from tabwire.sites.protocol import Site

DEEPSEEK = Site(
    name="deepseek",
    title="DeepSeek",
    provider="deepseek-web",
    url=lambda conversation, _: f"{facts.ORIGIN}/a/chat/s/{conversation}" if conversation else f"{facts.ORIGIN}/",
    conversation_id_pattern=r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    hosts_that_store_chats=("chat.deepseek.com",),
    gated_urls=[f"{facts.ORIGIN}{path}*" for path in (facts.COMPLETION, *facts.RESUMING, *facts.REWRITING)],
    harmless=lambda request: False,
    selectors=facts.SELECTORS,
    modes=list(facts.MODES),
    routes={"page": PageRoute},
    driver=DeepSeekDriver,
    decoder=DeepSeekStream,
    redact=redact,
    prompt_limit=2_621_440,
    prompt_unit="characters",
    conversation_tokens=890_880,
    max_files=10,
    max_file_bytes=100 * 2**20,
    media_hosts=(),
    rest_seconds=60,
)
