"""`/v1/payouts`."""

from fastapi import APIRouter

router = APIRouter()
