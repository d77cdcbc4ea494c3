"""An agent on the openai SDK. It reads its key and its endpoint from OPENAI_API_KEY and OPENAI_BASE_URL."""

import os
from pathlib import Path

from openai import OpenAI

from llm_economist import Reply, Turn

MODEL = os.environ.get("AGENT_MODEL", "gpt-4o-mini")
SYSTEM_PROMPT = Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")

client = OpenAI(max_retries=5)  # an exception is an error of the test, so the agent does its own retrying


def decide(turn: Turn) -> Reply:
    response = client.chat.completions.create(
        model=MODEL,
        messages=[{"role": "system", "content": SYSTEM_PROMPT}, {"role": "user", "content": turn.prompt}],
    )
    usage = response.usage
    return Reply(
        response.choices[0].message.content or "",
        input_tokens=usage.prompt_tokens if usage else None,
        output_tokens=usage.completion_tokens if usage else None,
    )
