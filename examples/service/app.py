"""An assistant behind signed tokens. Any number of workers can share its ledger."""

import os
from pathlib import Path
from typing import Annotated

import jwt
from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from library import generate, retrieve
from pydantic import BaseModel
from tokens import read_secret, verified_claims

from boundary_adapters.fastapi import bind_principal, handle_stops, respond
from boundary_core import Gate, Options, Policy, Principal

SECRET = read_secret()
gate = Gate(
    Policy.load(Path(__file__).with_name("policy.yaml")),
    audit=os.environ.get("BOUNDARY_GATE_AUDIT", "sqlite:///boundary.db"),
)
app = FastAPI(title="Handbook assistant")
handle_stops(app)


def signed_in(bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> Principal:
    try:
        return Principal.from_claims(verified_claims(bearer.credentials, SECRET))
    except (jwt.InvalidTokenError, ValueError):
        raise HTTPException(401, "The token is not valid.", {"WWW-Authenticate": "Bearer"}) from None


Asker = Annotated[Options, Depends(bind_principal(signed_in))]


class Question(BaseModel):
    """All that the asker gets to say."""

    question: str


@app.post("/ask")
async def ask(body: Question, asker: Asker) -> Response:
    return respond(await gate.arun(body.question, retrieve, generate, **asker))


@app.post("/stream")
async def stream(body: Question, asker: Asker) -> Response:
    return respond(await gate.astream(body.question, retrieve, generate, **asker))
