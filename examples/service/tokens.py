"""Signed tokens. Run this file to make one for trying the service: `python tokens.py u7 staff`."""

import os
import sys
from datetime import UTC, datetime, timedelta
from typing import Any

import jwt

ISSUER, AUDIENCE, ALGORITHM = "example-issuer", "example-service", "HS256"
_SHORTEST_SECRET = 32


def read_secret() -> str:
    secret = os.environ.get("SERVICE_TOKEN_SECRET", "")
    if len(secret) < _SHORTEST_SECRET:
        sys.exit(
            f"Set SERVICE_TOKEN_SECRET to {_SHORTEST_SECRET} or more random characters. It has no default."
        )
    return secret


def verified_claims(token: str, secret: str) -> dict[str, Any]:
    """Raises `jwt.InvalidTokenError`. The algorithm is fixed here, and never read from the token."""
    return jwt.decode(
        token, secret, [ALGORITHM], issuer=ISSUER, audience=AUDIENCE, options={"require": ["exp", "sub"]}
    )


def issue(secret: str, user: str, *groups: str) -> str:
    """In production your identity provider does this."""
    expires = datetime.now(UTC) + timedelta(hours=1)
    claims = {"iss": ISSUER, "aud": AUDIENCE, "exp": expires, "sub": user, "groups": groups}
    return jwt.encode(claims, secret, ALGORITHM)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("Usage: python tokens.py USER [GROUP ...]")
    print(issue(read_secret(), *sys.argv[1:]))
