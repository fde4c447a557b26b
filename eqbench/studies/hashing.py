"""Hashes of rubrics and transcripts. Ratings store them, so the encoding must never change."""

import hashlib
import json


def content_hash(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
