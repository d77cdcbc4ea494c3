"""The wordings there are."""

from llm_economist.wording import v1, v2
from llm_economist.wording.prompter import Prompter

WORDINGS: dict[int, type[Prompter]] = {1: v1.Wording1, 2: v2.Wording2}
LATEST_WORDING = max(WORDINGS)
