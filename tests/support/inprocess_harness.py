"""A verifiers harness that calls the model from the evaluation's own process, which is quick."""

import aiohttp
import verifiers.v1 as vf
from verifiers.v1.dialects.chat import message_to_wire

__all__ = ["InProcessHarness"]


class InProcessHarness(vf.Harness[vf.HarnessConfig]):
    SUPPORTS_RESUME = True
    NEEDS_CONTAINER = False
    EXECUTES_CODE = False

    async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data):
        prompt = data.prompt
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else map(message_to_wire, prompt)
        body, headers = {"model": ctx.model, "messages": list(messages)}, {"Authorization": f"Bearer {secret}"}
        async with aiohttp.request("POST", f"{endpoint}/chat/completions", json=body, headers=headers) as response:
            return vf.ProgramResult(0 if response.ok else 1, "", "" if response.ok else await response.text())
