"""The Modelfile, which tells Ollama how to run a GGUF file."""

import json
import re

lazy from jinja2 import TemplateError

from pit_tui.schemas.chat import Message
lazy from pit_tui.models.prompts import ChatFormat

_PLACEHOLDER = "\ue000"


def build_modelfile(gguf_filename: str, chat_format: ChatFormat) -> str:
    return (
        "# Written by pit\n"
        f'FROM "./{gguf_filename}"\n'
        f'TEMPLATE """{build_ollama_template(chat_format)}"""\n'
        f"PARAMETER stop {json.dumps(chat_format.stop or chat_format.eos, ensure_ascii=False)}\n"
        "PARAMETER temperature 0\n"
        "PARAMETER repeat_penalty 1\n"
    )


def build_ollama_template(chat_format: ChatFormat) -> str:
    """Translate a Jinja template into Go's, by rendering conversations and keeping the text between their messages."""
    default_prefix, before_reply, after_reply, suffix = _render_separators(chat_format, "user", "assistant", "user")
    try:
        before_system, after_system, _ = _render_separators(chat_format, "system", "user")
    except TemplateError:  # the template has no system role, so the text opens the first user message
        before_system, after_system = default_prefix, "\n\n"
    return (
        f"{{{{ if .System }}}}{before_system}{{{{ .System }}}}{after_system}{{{{ else }}}}{default_prefix}{{{{ end }}}}"
        '{{ range .Messages }}{{ if eq .Role "user" }}{{ .Content }}{{ else if eq .Role "assistant" }}'
        f"{before_reply}{{{{ .Content }}}}{after_reply}{{{{ end }}}}{{{{ end }}}}{suffix}"
    )


def _render_separators(chat_format: ChatFormat, *roles: str) -> list[str]:
    """Return the text before, between and after messages with these roles, escaped for a Modelfile."""
    prompt = chat_format.render([Message.model_validate({"role": role, "content": _PLACEHOLDER}) for role in roles])
    if chat_format.adds_bos:  # Ollama adds that token itself
        prompt = prompt.removeprefix(chat_format.bos)
    if prompt.count(_PLACEHOLDER) != len(roles):
        raise TemplateError("it omits a message")
    return [re.sub(r'\{\{|"', lambda match: f"{{{{ `{match[0]}` }}}}", text) for text in prompt.split(_PLACEHOLDER)]
