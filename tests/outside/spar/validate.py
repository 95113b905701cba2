"""Runs OpenG2P's own code on one call, in its environment. Reads {request, signature, answer} as JSON.

It prints what the signature check of SPAR 2 and the G2P Bridge says, and fails if a wrapper is not theirs.
"""

import asyncio
import json
import sys

from openg2p_fastapi_common.schemas import G2PRequest, G2PResponse
from openg2p_fastapi_common.utils.crypto import KeymanagerCryptoHelper
from openg2p_fastapi_partner_auth.jwt_signature_validator import JWTSignatureValidator
from openg2p_fastapi_partner_auth.jwt_validation_helper import JWTValidationHelper
from starlette.requests import Request

call = json.load(sys.stdin)
G2PRequest.model_validate_json(call["request"])
if "answer" in call:
    G2PResponse.model_validate_json(call["answer"])


async def receive():
    return {"type": "http.request", "body": call["request"].encode()}


KeymanagerCryptoHelper(api_base_url=sys.argv[1], auth_enabled=False)
JWTValidationHelper()
request = Request({"type": "http", "headers": [(b"signature", call["signature"].encode())]}, receive)
print(json.dumps(asyncio.run(JWTSignatureValidator()(request))))
