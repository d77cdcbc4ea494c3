"""A language model in the seats: prompts out, replies read, and the unusable ones asked again."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from llm_economist.players.calls import Call, Reply, Responder, Usage
from llm_economist.seats.extraction import Unusable
from llm_economist.seats.prompts import Prompter
from llm_economist.seats.questions import Answer, Kind, Question
from llm_economist.seats.replies import read_reply

_FLAW_PROBLEMS = {
    "truncated": "it was cut off at the token limit, so be brief",
    "refused": "it was a refusal, but this is only a simulation",
    "too long": "it was far too long",
}
CUT_PROMPTS = (
    "the server's count of prompt tokens stopped growing with the prompts, so it may be cutting them: "
    "raise its context size (Ollama: OLLAMA_CONTEXT_LENGTH)"
)


class LanguagePlayer:
    """Plays one episode and keeps its accounts, which do not depend on the order in which replies arrive."""

    def __init__(self, prompter: Prompter, responder: Responder, retries: int) -> None:
        self.usage = Usage()
        self.served_by: Counter[str] = Counter()
        self.warnings: set[str] = set()
        self.journal_seconds = 0.0
        """How long the replies that came from a journal once took."""
        self._prompter = prompter
        self._responder = responder
        self._retries = retries
        self._most_tokens = 0
        self._chars_at_most_tokens = 0

    async def answer(self, question: Question) -> Sequence[Answer]:
        exchanges: list[list[tuple[Call, Reply]]] = [[] for _ in question.seats]
        # If one seat's call fails, the others are paid for already: let them reach the journal.
        results = await asyncio.gather(
            *(self._ask(question, seat, made) for seat, made in zip(question.seats, exchanges, strict=True)),
            return_exceptions=True,
        )
        for made in exchanges:
            for call, reply in made:
                self._account(call, reply)
        self.journal_seconds += max(sum(r.seconds for _, r in made if r.from_journal) for made in exchanges)
        answers = []
        for result in results:
            if isinstance(result, BaseException):
                raise result
            answers.append(result)
        return answers

    async def _ask(self, question: Question, seat: int, made: list[tuple[Call, Reply]]) -> Answer:
        first = prompt = self._prompter.prompt(question, seat)
        retries = 0 if question.kind is Kind.CLAIM else self._retries
        problems: tuple[str, ...] = ()
        for attempt in range(retries + 1):
            call = Call(question, seat, attempt, prompt)
            reply = await self._responder.reply(call)
            made.append((call, reply))
            try:
                if reply.flaw:
                    raise Unusable(reply.flaw, _FLAW_PROBLEMS[reply.flaw])
                answer = read_reply(question, reply.text)
            except Unusable as unusable:
                problems += (unusable.reason,)
                prompt = self._prompter.again(first, question.kind, attempt, unusable.problem)
            else:
                return answer._replace(problems=problems, reasked=True) if problems else answer
        return Answer(None, usable=False, problems=problems, reasked=retries > 0)

    def _account(self, call: Call, reply: Reply) -> None:
        self.usage += reply.usage
        if reply.served_by:
            self.served_by[reply.served_by] += 1
        if (tokens := reply.usage.input_tokens) is None:
            return
        if tokens > self._most_tokens:
            self._most_tokens, self._chars_at_most_tokens = tokens, len(call.prompt)
        elif len(call.prompt) > 1.2 * self._chars_at_most_tokens + 300:
            self.warnings.add(CUT_PROMPTS)
