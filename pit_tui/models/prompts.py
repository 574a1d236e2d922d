"""The one place where a conversation becomes a prompt, for training, exam, chat and export."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NoReturn

from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from pit_tui.common.records import Record
from pit_tui.schemas.chat import Message

FORMAT_KEY = "pit.chat_format"
"""The GGUF metadata key of the `ChatFormat`."""
_FIXED_DATE = "unknown"
_DISABLE_THINKING = "{%- set enable_thinking = false %}"
_OPEN_THINKING_TAG = re.compile(r"<((?:\w+:)?think\w*)>\s*\Z")


class ChatFormat(Record):
    """A model's chat template, with the tokens that it refers to."""

    template: str
    bos: str
    eos: str
    stop: str = ""
    """The token that ends a reply, if it is not `eos`."""
    adds_bos: bool
    """Whether the tokenizer starts every text with `bos`, which other clients must then do too."""
    controls: tuple[str, ...]
    """Every string that the tokenizer would read as a control token."""

    def render(self, messages: Sequence[Message]) -> str:
        """Return the prompt after which the assistant's reply begins."""
        turns = [{"role": message.role, "content": self.escape_control_tokens(message.content)} for message in messages]
        return _render_template(self.template, turns, self.bos, self.eos)

    def escape_control_tokens(self, text: str) -> str:
        """Split control tokens with a zero-width space, so that every tokenizer reads them as text."""
        if not self.controls:
            return text
        return self._control_pattern.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    @cached_property
    def _control_pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self.controls)))


def prepare_chat_template(template: str) -> str:
    """Return `template` changed so that every client, on every day, renders the prompt that training used.

    The date is constant, thinking is disabled, and a thinking block that the template always opens is closed.
    """
    # Only transformers knows these tags, which mark a reply and print nothing.
    template = re.sub(
        r"(\{%[-+]?)\s*(end)?generation\s*([-+]?%\})",
        lambda tag: f"{tag[1]} {'endif' if tag[2] else 'if true'} {tag[3]}",
        template,
    )
    if "strftime_now" in template:
        macro = f"{{%- macro format_fixed_date(format) %}}{_FIXED_DATE}{{% endmacro %}}"
        template = macro + template.replace("strftime_now", "format_fixed_date")
    # llama.cpp sets `date_string` to the current date. Under another name it keeps the template's default.
    template = re.sub(r"\bdate_string\b", "fixed_date_string", template)
    if "enable_thinking" in template and not template.startswith(_DISABLE_THINKING):
        template = _DISABLE_THINKING + template
    if tag := _OPEN_THINKING_TAG.search(_render_template(template, [{"role": "user", "content": "Hello"}], "", "")):
        # Jinja drops a template's final newline, which must not become output once text follows it.
        closing = rf"'\n</{tag[1]}>\n\n'"
        template = template.removesuffix("\n") + f"{{{{ {closing} if add_generation_prompt else '' }}}}"
    return template


def _render_template(template: str, messages: list[dict[str, str]], bos: str, eos: str) -> str:
    return _compile_template(template).render(
        messages=messages,
        add_generation_prompt=True,
        tools=None,
        documents=None,
        bos_token=bos,
        eos_token=eos,
        raise_exception=_raise_template_error,
        strftime_now=lambda _: _FIXED_DATE,  # a GGUF file that is already exported may call it
    )


@cache
def _compile_template(template: str) -> Template:
    """Compile with the settings of transformers and llama.cpp."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    return environment.from_string(template)


def _raise_template_error(message: str) -> NoReturn:
    raise TemplateError(message)
