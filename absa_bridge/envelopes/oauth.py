"""Bearer tokens by OAuth client credentials. The call is ours, for its deadline and its `tls`."""

from oauthlib.oauth2 import BackendApplicationClient, OAuth2Error

from absa_bridge.envelopes.connector import Declined
from absa_bridge.errors import InvalidInput
from absa_bridge.http_client import NotSent, Unanswered, post
from absa_bridge.settings.envelopes import Mapper, OAuth
from absa_bridge.settings.types import secret
from absa_bridge.text import excerpt

_FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}

kept: dict[OAuth, str] = {}
"""The last token of each client. It is used until a call with it fails, so no clock need be right."""


def new_token(oauth: OAuth, server: Mapper) -> str:
    client = BackendApplicationClient(oauth.client_id)
    try:
        password = secret(oauth.client_secret_env)
    except InvalidInput as error:
        raise Declined("settings", str(error)) from None
    form = client.prepare_request_body(scope=oauth.scope, include_client_id=True, client_secret=password)
    seconds = server.timeout.total_seconds()
    try:
        answer = post(oauth.token_url, form.encode(), _FORM, seconds=seconds, tls=server.tls)
        kept[oauth] = str(client.parse_request_body_response(answer.body.decode())["access_token"])
    except (NotSent, Unanswered) as error:
        raise Declined("no_token", f"There is no token for the mapper. {error}") from None
    except (OAuth2Error, ValueError, TypeError):
        # An answer that went well may hold a token in a form that we do not know.
        said = "" if answer.ok else answer.body.decode(errors="replace").replace(password, "[secret]")
        text = f"mapper.oauth.token_url gave no token, and HTTP status {answer.status}. {excerpt(said)}"
        raise Declined("no_token", text.strip()) from None
    return kept[oauth]
