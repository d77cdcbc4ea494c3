from llm_economist import Reply


def decide(turn):
    turn.memory["asked"] = turn.memory.get("asked", 0) + 1
    answers = {"LABOR": 70 + 5 * turn.memory["asked"], "LEADER": 1, "ANSWER": "YES", "SUCCESS": "YES"}
    return Reply(answers, input_tokens=50, output_tokens=5, cost_usd=0.001, reasoning="more is better")
