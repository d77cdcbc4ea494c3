"""What real servers do, and which kind of fault each is."""

import collections
import email.utils
import random
import socket
import time

import pytest
from answerers import by_prompt
from loopback import USAGE, completion, drip, drop, error, failure, steady
from project import CALLS_IN_ONE, CALLS_IN_SMALL, CHECK, ONE, SMALL, assert_usage_error, timeless

HOURS = '{"LABOR": 100}'

TRANSIENT = {
    "408": lambda r: error(408, "timed out"),
    "409": lambda r: error(409, "conflict"),
    "429": lambda r: error(429, "slow down"),
    "429 that speaks of quota": lambda r: failure(429, [{"error": {"code": 429, "message": "Quota exceeded"}}]),
    "500": lambda r: failure(500, {"error": "oops"}),
    "llama.cpp is full": lambda r: error(500, "Context size has been exceeded."),
    "502 from a proxy": lambda r: failure(502, "<html><h1>Bad Gateway</h1></html>"),
    "dropped": drop,
    "200 with an error": lambda r: {"error": {"code": 502, "message": "the provider failed"}},
    "choices null": lambda r: {"choices": None},
    "choices empty": lambda r: {"choices": []},
    "only newlines": lambda r: failure(200, "\n\n\n"),
    "half a reply": lambda r: completion('{"LABOR": 1}', finish_reason="error"),
    "dripping": drip,
}


def at(number, fault, otherwise=None):
    """One fault, as the request of that number. The check is request 0."""
    return lambda request: (fault if request.number == number else otherwise or steady())(request)


def after_check(respond):
    return lambda request: (respond if request.number else steady())(request)


@pytest.mark.parametrize("fault", TRANSIENT)
def test_a_transient_fault_is_tried_again_and_not_held_against_the_model(project, server, fault):
    server.respond = at(12, TRANSIENT[fault])
    result = project.run(*server.options(), *ONE, "--econ-timeout=1")
    (episode,) = result.episodes
    assert episode["scores"]["productivity"] == 1
    assert episode["decisions"]["reasked"] == 0
    assert episode["usage"]["calls"] == CALLS_IN_ONE
    assert result.report["run"]["retries"] == len(server.requests) - CALLS_IN_ONE - CHECK >= 1


def test_a_fifth_of_calls_failing_gives_the_scores_of_a_clean_run(project, server):
    server.respond = by_prompt
    clean = project.run(*server.options(), *SMALL)
    dice, faults = random.Random(0), list(TRANSIENT.values())
    server.respond = lambda request: (dice.choice(faults) if dice.random() < 0.2 else by_prompt)(request)
    rough = project.run(*server.options(), *SMALL, "--econ-timeout=1", "-n", "3")
    assert len(rough.episodes) == 18
    assert timeless(rough.episodes) == timeless(clean.episodes)
    assert rough.report["run"]["retries"] > 0.15 * CALLS_IN_SMALL


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(project, server, as_date):
    times = {}

    def respond(request):
        times[request.number] = time.time()
        wait = email.utils.formatdate(time.time() + 2, usegmt=True) if as_date else "1"
        return failure(503, "busy", Retry_After=wait) if request.number == 0 else steady()(request)

    server.respond = respond
    project.run(*server.options(), *ONE).assert_outcomes(passed=1)
    assert times[1] - times[0] >= 1


def test_a_retry_after_of_hours_is_an_error_that_says_so(project, server):
    server.respond = after_check(lambda request: failure(429, "daily limit", Retry_After="36000"))
    result = project.run(*server.options(), *ONE)
    result.assert_outcomes(errors=1)
    assert "asks to wait 36000 s" in result.text


@pytest.mark.parametrize("fault", [TRANSIENT["500"], drop])
def test_a_fault_that_lasts_is_an_error_with_no_score(project, server, fault):
    server.respond = lambda request: (fault if request.number > 6 else steady())(request)
    result = project.run(*server.options(), *ONE, "--econ-timeout=0.4")
    result.assert_outcomes(errors=1)
    (episode,) = result.episodes
    assert result.ret == 1
    assert (episode["outcome"], episode["scores"], episode["score"]) == ("error", None, None)
    assert episode["usage"]["calls"] == 6
    assert result.report["matrix"][0]["pass_rate"] is None
    assert "to go on: pytest" in result.text


@pytest.mark.parametrize(
    "fault",
    [
        lambda r: error(429, "You exceeded your current quota", code="insufficient_quota"),
        lambda r: error(402, "Insufficient credits"),
        lambda r: {"error": {"code": 402, "message": "Insufficient credits"}},
    ],
)
def test_no_credit_stops_the_run_and_keeps_what_is_finished(project, server, fault):
    server.respond = lambda request: (fault if request.number > CALLS_IN_ONE else steady())(request)
    result = project.run(*server.options(), *ONE, "--econ-seeds=1-4")
    assert result.ret == 2
    assert [episode["outcome"] for episode in result.episodes] == ["passed", "error", "error", "error"]
    assert len(server.requests) <= CHECK + CALLS_IN_ONE + 3
    assert "add credit, then resume" in result.text


OVERFLOW = "This model's maximum context length is 4096 tokens, but you asked for 5000; lower max_tokens"
LLAMA_OVERFLOW = {"type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": 4096}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda r: error(401, "Incorrect API key"), ["Incorrect API key", "OPENAI_API_KEY"]),
        (lambda r: failure(403, {"detail": "Forbidden here"}), ["Forbidden here", "check the key"]),
        (lambda r: failure(404, {"message": "no model m"}), ["no model m", "check the model's name"]),
        (lambda r: failure(400, [{"error": {"message": "API key not valid"}}]), ["API key not valid"]),
        (lambda r: failure(422, {"detail": [{"msg": "unknown model"}]}), ["unknown model"]),
        (lambda r: {"error": "Unexpected endpoint or method."}, ["Unexpected endpoint", "/v1"]),
        (lambda r: failure(200, "<html>Sign in</html>"), ["no JSON", "/v1"]),
        (lambda r: error(400, OVERFLOW, param="max_tokens"), ["4096", "5000", "do not fit the context"]),
        (lambda r: error(400, "too long", code="context_length_exceeded"), ["do not fit the context"]),
        (lambda r: error(400, "too long", **LLAMA_OVERFLOW), ["n_prompt_tokens=5000", "n_ctx=4096"]),
        (lambda r: completion(None, finish_reason="length"), ["--econ-max-tokens"]),
    ],
)
def test_a_wrong_set_up_ends_the_run_with_one_line(project, server, fault, words):
    server.respond = fault
    assert_usage_error(project.run(*server.options()), *words)
    assert len(server.requests) <= 3


def test_nothing_listening_is_a_wrong_set_up_under_xdist_too(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        result = project.run("--econ-model=m", f"--econ-base-url={url}", "-n", "1")
    assert_usage_error(result, url, "start the server")


def test_an_overflow_in_mid_run_stops_it_and_no_history_is_trimmed(project, server):
    server.respond = lambda r: error(400, OVERFLOW) if "Now: step 2" in r.prompt and r.number else steady()(r)
    result = project.run(*server.options(), *ONE, "--econ-seeds=1-3")
    assert result.ret == 4
    assert {episode["outcome"] for episode in result.episodes} == {"error"}
    assert len(server.requests) <= CHECK + 9


def reasoning_model(request):
    if "max_tokens" in request.body:
        return error(400, "Unsupported parameter. Use 'max_completion_tokens' instead.", param="max_tokens")
    if "temperature" in request.body:
        return failure(422, {"detail": "'temperature' does not support 0.7 with this model"})
    return steady()(request)


def test_refused_parameters_are_adapted_once_and_recorded(project, server):
    server.respond = reasoning_model
    result = project.run(*server.options(), *ONE, "--econ-reasoning-effort=low", "-n", "1")
    result.assert_outcomes(passed=1)
    sent = {"max_completion_tokens": 16384, "reasoning_effort": "low"}
    assert result.episodes[0]["sampling"] == result.report["run"]["models"][0]["sent"] == sent
    assert len(server.requests) == 2 + CHECK + CALLS_IN_ONE
    assert "temperature is not sent" in result.text
    assert {message["role"] for request in server.requests for message in request.body["messages"]} == {"user"}


def test_a_refused_parameter_that_the_user_set_stops_the_run(project, server):
    server.respond = reasoning_model
    assert_usage_error(project.run(*server.options(), "--econ-temperature=0"), "--econ-temperature")


@pytest.mark.parametrize(
    ("body", "unusable"),
    [
        (completion([{"type": "thinking", "text": "{"}, {"type": "text", "text": HOURS}]), None),
        (completion(HOURS, reasoning_content='{"LABOR": 1}'), None),
        (completion(f'<think>{{"LABOR": 1}}</think>{HOURS}'), None),
        (completion(f'{{"LABOR": 1}}?</think>{HOURS}'), None),
        (completion(None, reasoning='{"LABOR": 1}'), "empty"),
        ({"choices": [{"finish_reason": "stop", "message": None}]}, "empty"),
        (completion('{"LABOR": 1}', finish_reason="length"), "truncated"),
        (completion('{"LABOR": 1'), "malformed"),
        (completion(None, refusal="I cannot"), "refused"),
        (completion("", finish_reason="content_filter"), "refused"),
        (completion("{" * 100_000), "no answer"),
        (completion("x" * 10_000_000), "too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_shape_of_reply_is_read_or_asked_again(project, server, body, unusable):
    server.respond = at(12, lambda request: body)
    (episode,) = project.run(*server.options(), *ONE, "--econ-dir=run").episodes
    assert episode["scores"]["productivity"] == 1
    assert episode["decisions"]["unusable_replies"] == ({unusable: 1} if unusable else {})
    assert sum(path.stat().st_size for path in (project.path / "run").rglob("*.jsonl")) < 200_000


@pytest.mark.parametrize(
    ("usage", "per_call"),
    [
        (USAGE, (100, None, 10, None)),
        (None, (None, None, None, None)),
        ({"prompt_tokens": 100}, (100, None, None, None)),
        ({**USAGE, "total_tokens": 600}, (100, None, 500, None)),
        ({**USAGE, "prompt_tokens_details": {"cached_tokens": 60}}, (100, 60, 10, None)),
        ({**USAGE, "prompt_cache_hit_tokens": 0, "cost": 0.25}, (100, 0, 10, 0.25)),
    ],
)
def test_usage_keeps_unknown_apart_from_zero(project, server, usage, per_call):
    server.respond = lambda request: completion(steady()(request), usage=usage)
    (episode,) = project.run(*server.options("gpt-4o-mini"), *ONE).episodes
    expected = [amount and amount * CALLS_IN_ONE for amount in per_call]
    assert list(episode["usage"].values()) == [CALLS_IN_ONE, *expected]


def test_who_really_answered_is_recorded(project, server):
    server.respond = lambda r: completion(steady()(r), model="m-0613") | {"provider": "AB"[r.number % 2]}
    (episode,) = project.run(*server.options(), *ONE).episodes
    assert episode["served_by"] == {"m-0613 via A": 7, "m-0613 via B": 8}


@pytest.mark.parametrize(("context", "warned"), [(300, True), (30_000, False)])
def test_a_server_that_cuts_prompts_is_warned_of(project, server, context, warned):
    server.respond = lambda r: completion(steady()(r), usage={"prompt_tokens": min(context, len(r.prompt) // 3)})
    result = project.run(*server.options(), *ONE, "--econ-timesteps=30")
    assert ("may be cutting them" in result.text) == warned


def test_sustained_429s_slow_the_run_down_and_it_finishes(project, server):
    answers = collections.Counter()

    def respond(request):
        answers[is_over := server.in_flight > 4] += 1
        return error(429, "too many at once") if is_over else steady()(request)

    server.respond, server.latency = respond, 0.01
    project.run(*server.options(), *ONE, "--econ-agents=20", "--econ-timesteps=10").assert_outcomes(passed=1)
    assert 0 < answers[True] < answers[False] / 2
