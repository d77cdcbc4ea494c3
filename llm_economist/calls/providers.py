"""Tells which provider a URL belongs to."""

from urllib.parse import urlsplit

OPENAI_URL = "https://api.openai.com/v1"


def is_openai(url: str) -> bool:
    """OpenAI's regional hosts count too, such as eu.api.openai.com."""
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


def is_anthropic(url: str) -> bool:
    return urlsplit(url).hostname == "api.anthropic.com"
