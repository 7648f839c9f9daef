from tabwire.sites.doubao import facts
from tabwire.sites.doubao.decoder import DoubaoStream
from tabwire.sites.doubao.driver import DoubaoDriver
from tabwire.sites.doubao.redaction import redact
from tabwire.sites.doubao.routes import PageRoute, SamanthaRoute
from tabwire.sites.protocol import Site

DOUBAO = Site(
    name="doubao",
    title="Doubao",
    provider="doubao-web",
    url=lambda conversation, _: f"{facts.ORIGIN}/chat/{conversation or ''}",
    conversation_id_pattern=r"[1-9][0-9]{0,19}",
    gated_urls=[f"{facts.ORIGIN}{path}*" for path in (facts.PAGE_COMPLETION, facts.SAMANTHA_COMPLETION)],
    harmless=lambda request: False,
    selectors=facts.SELECTORS,
    modes=list(facts.MODES),
    routes={"samantha": SamanthaRoute, "page": PageRoute},
    driver=DoubaoDriver,
    decoder=DoubaoStream,
    redact=redact,
    prompt_limit=262_144,
    prompt_unit="characters",
    max_files=10,
    max_file_bytes=20 * 2**20,
    media_hosts=(".byteimg.com", ".doubao.com"),
    rest_seconds=600,
)
