"""Redaction: which words are secrets, their boxes, and a fill that knows nothing of them."""

from typing import Literal

SecretKind = Literal["email", "phone", "card", "iban", "ip", "url"]
