"""`tabwire acp`: an agent for editors and other ACP clients. The SDK is loaded in the daemon, not here."""

from tabwire.cli.pipe import pipe
from tabwire.cli.terminal import Parser
from tabwire.ipc.client import Connection


def acp(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile", nargs="?", default="doubao", help="for new sessions (default: doubao)")
    parser.add_argument("--user", default="local", help="for requests that name no user (default: local)")
    parser.add_argument("--workspace", help="for requests that name no workspace")
    options = parser.parse_args(arguments)
    return pipe(Connection.open("acp", profile=options.profile, userId=options.user, workspaceId=options.workspace))
