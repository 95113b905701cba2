"""`/v1/envelopes`."""

from fastapi import APIRouter

router = APIRouter()
