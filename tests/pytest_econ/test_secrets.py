"""A key goes to its own endpoint, and nowhere else."""

import signal

import pytest
from loopback import completion, error, steady
from project import ONE, wait_until

from llm_economist import run_episode
from pytest_econ.cli import main

KEY = "sk-test-0123456789abcdefghijklmnop"


def everything_written(project):
    files = [path for path in project.path.rglob("*") if path.is_file() and path.name != "econ.toml"]
    return "".join(path.read_text(errors="replace") for path in files)


ECHOES = {
    "in the check": lambda r: error(401, f"Incorrect API key: {KEY}"),
    "in an outage": lambda r: error(500, f"no upstream for {r.http.url} {KEY}") if r.number > 3 else steady()(r),
    "in a reply": lambda r: completion(f"{steady(hours=0)(r)} {KEY}", model=KEY, reasoning=KEY),
}
CARRIERS = {
    "variable": "{url}",
    "query": "{url}?key={key}",
    "password": "http://user:{key}@{host}/v1",
    "path": "http://{host}/{key}/v1",
}


@pytest.mark.parametrize("echo", ECHOES)
@pytest.mark.parametrize("carrier", CARRIERS)
def test_no_key_is_printed_or_stored(project, server, monkeypatch, capsys, carrier, echo):
    if carrier == "variable":
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.respond = ECHOES[echo]
    url = CARRIERS[carrier].format(url=server.url, key=KEY, host=server.url.split("/")[2])
    options = ["--showlocals", "--full-trace", "--junitxml=junit.xml", "--econ-timeout=0.1", "--econ-dir=run"]
    result = project.run("--econ-model=m", f"--econ-base-url={url}", *ONE, *options)
    main(["show", "run", "workers_usfed", "8"])
    assert result.ret in (1, 4)
    assert "***" in result.text + everything_written(project)
    assert KEY not in result.text + everything_written(project) + capsys.readouterr().out
    request = server.requests[0].http
    assert KEY in f"{request.url} {request.headers.get('Authorization')}" or "Basic" in request.headers["Authorization"]


@pytest.mark.parametrize("calls_before", [0, 2])
def test_an_interrupt_shows_no_key_among_the_locals(project, server, monkeypatch, calls_before):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.latency = 0.3
    process = project.start(*server.options(), *ONE, "--showlocals", "--full-trace")
    wait_until(lambda: len(server.requests) > calls_before)
    process.signal(signal.SIGINT)
    _, output = process.finish()
    assert "KeyboardInterrupt" in output
    assert KEY not in output


def test_a_model_with_its_own_url_gets_its_own_key_and_no_other(project, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OWN_KEY", "own-key-of-a")
    project.write(
        "econ.toml",
        f'[models.a]\nbase_url = "{server.url}"\napi_key_env = "OWN_KEY"\n[models.b]\nbase_url = "{server.url}"',
    )
    project.run("--econ-model=a", "--econ-model=b", *ONE).assert_outcomes(passed=2)
    sent = {(request.model, request.http.headers.get("Authorization")) for request in server.requests}
    assert sent == {("a", "Bearer own-key-of-a"), ("b", None)}
    assert not any(KEY in value for request in server.requests for value in request.http.headers.values())


def test_a_resume_asks_again_for_a_url_that_held_a_key(project, server):
    url = f"--econ-base-url={server.url}?key={KEY}"
    project.run("--econ-model=m", url, *ONE, "--econ-dir=run", "--econ-max-calls=5")
    assert "give it again in --econ-base-url" in project.run("--econ-resume=run").text
    project.run("--econ-resume=run", url).assert_outcomes(passed=1)


def test_run_episode_sends_no_ambient_key_to_a_url_of_its_own(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-this-host")
    run_episode("planner_fixedpop", 8, "m", base_url=server.url)
    assert {request.http.headers.get("Authorization") for request in server.requests} == {None}
