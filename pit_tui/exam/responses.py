"""Generating closed-book replies in batches."""

from collections.abc import Callable, Mapping, Sequence

from pit_tui.exam.metrics import MAX_REPLY_TOKENS
from pit_tui.schemas.chat import build_user_messages
from pit_tui.schemas.events import EventStream, Progress
lazy from pit_tui.models.causal_lm import CausalLM
lazy from pit_tui.models.generation import generate_completions
lazy from pit_tui.models.tokenizer import ChatTokenizer

TRUNCATION_MARK = " …"


def generate_responses(
    model: CausalLM,
    tokenizer: ChatTokenizer,
    prompts: Sequence[str],
    task: str,
    *,
    max_new_tokens: int = MAX_REPLY_TOKENS,
    should_stop: Callable[[str, str], bool] | None = None,
) -> EventStream[Mapping[str, str]]:
    """Return the greedy reply to each of the distinct `prompts`. One that was cut short ends in `TRUNCATION_MARK`.

    `should_stop` is called with a prompt and its reply so far.
    """

    def should_stop_row(index: int, token_ids: list[int]) -> bool:
        return bool(should_stop and should_stop(prompts[index], tokenizer.decode(token_ids)))

    replies: dict[str, str] = {}
    yield Progress(task=task, done=0, total=len(prompts))
    for index, completion in generate_completions(
        model,
        [tokenizer.encode_prompt(build_user_messages(prompt)) for prompt in prompts],
        eos_token_id=tokenizer.eos_token_id,
        max_new_tokens=max_new_tokens,
        should_stop=should_stop_row,
    ):
        suffix = "" if completion.token_ids[-1] == tokenizer.eos_token_id else TRUNCATION_MARK
        replies[prompts[index]] = tokenizer.decode(completion.token_ids) + suffix
        yield Progress(task=task, done=len(replies), total=len(prompts))
    return replies
