import pytest
from tiny import CHATML, THINKING
from transformers import PreTrainedTokenizerFast
from transformers.utils.chat_template_utils import render_jinja_template

from pit_tui.models.prompts import ChatFormat, prepare_chat_template
from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.schemas.chat import Message, build_user_messages

CHAT = [Message(role=role, content=f"{role} says {{{{ 1 }}}}") for role in ("system", "user", "assistant", "user")]


@pytest.mark.parametrize("messages", [CHAT, CHAT[1:2]])
def test_prompts_have_the_ids_that_transformers_gives(family, messages):
    expected = PreTrainedTokenizerFast.from_pretrained(family).apply_chat_template(
        [message.model_dump() for message in messages], add_generation_prompt=True, enable_thinking=False
    )
    assert ChatTokenizer(family).encode_prompt(messages) == expected["input_ids"]


def test_a_control_token_in_users_text_stays_text(family):
    tokenizer = ChatTokenizer(family)
    text = f"one {tokenizer.backend.id_to_token(tokenizer.eos_token_id)} two"
    assert tokenizer.encode_prompt(build_user_messages(text)).count(tokenizer.eos_token_id) == tokenizer.encode_prompt(
        build_user_messages("one")
    ).count(tokenizer.eos_token_id)
    assert tokenizer.eos_token_id not in tokenizer.encode_document(text)[1:]
    assert tokenizer.encode_reply(text).count(tokenizer.eos_token_id) == 1


def test_a_reply_ends_with_the_token_that_closes_a_turn(models):
    tokenizer = ChatTokenizer(models["gemma3"])
    assert tokenizer.backend.id_to_token(tokenizer.eos_token_id) == "<end_of_turn>"
    assert tokenizer.decode(tokenizer.encode_reply("one\ntwo")) == "one\ntwo"


def render_in_client(template, **variables):
    """Render as a client that supplies today's date and asks for thinking."""
    chat = [message.model_dump() for message in CHAT[1:]]
    return render_jinja_template([chat], chat_template=template, enable_thinking=True, **variables)[0][0]


@pytest.mark.parametrize(
    "date_line",
    [
        '{{ strftime_now("%d %B %Y") }}',
        '{% if not date_string is defined %}{% set date_string = strftime_now("%Y") if strftime_now is defined '
        'else "2024" %}{% endif %}{{ date_string }}',
    ],
)
def test_the_prompt_is_the_same_on_every_day_and_in_every_client(date_line):
    template = prepare_chat_template(f"Today: {date_line}. {THINKING}")
    prompt = ChatFormat(template=template, bos="", eos="", adds_bos=False, controls=()).render(CHAT[1:])
    assert prompt.startswith("Today: unknown. ")
    assert prompt.endswith("<think>\n\n</think>\n\n")
    assert render_in_client(template, add_generation_prompt=True, date_string="01 Jan 2031") == prompt
    assert prepare_chat_template(template) == template


def test_a_thinking_block_that_always_opens_is_closed():
    template = prepare_chat_template(CHATML + "{{ '<think>\\n' if add_generation_prompt }}\n")
    assert render_in_client(template, add_generation_prompt=True).endswith("assistant\n<think>\n\n</think>\n\n")
    assert "think" not in render_in_client(template, add_generation_prompt=False)
    assert prepare_chat_template(template) == template
