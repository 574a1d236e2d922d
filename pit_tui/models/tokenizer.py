"""A chat model's tokenizer, together with its chat format."""

import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerFast

from pit_tui.common.errors import PitError
from pit_tui.models.prompts import ChatFormat, prepare_chat_template
from pit_tui.schemas.chat import Message, build_user_messages

_REPLY_PLACEHOLDER = "\ue000"


class ChatTokenizer:
    def __init__(self, model_directory: Path) -> None:
        # This class takes tokenizer.json as it stands; a model's own class may rebuild the pre-tokenizer.
        tokenizer = PreTrainedTokenizerFast.from_pretrained(model_directory)
        if not tokenizer.chat_template or not tokenizer.eos_token:
            raise PitError("This model has no chat template.", "Choose its chat ('Instruct') version.")
        self.backend = tokenizer.backend_tokenizer
        added_tokens = self.backend.get_added_tokens_decoder().values()
        question = build_user_messages("Hello")
        try:
            chat_format = ChatFormat(
                template=prepare_chat_template(tokenizer.get_chat_template()),
                bos=tokenizer.bos_token or "",
                eos=tokenizer.eos_token,
                adds_bos=self.backend.encode("").ids[:1] == [tokenizer.bos_token_id],
                controls=tuple(token.content for token in added_tokens if token.special or token.content[0] in "<["),
            )
            prompt = chat_format.render([*question, Message(role="assistant", content=_REPLY_PLACEHOLDER), *question])
        except TemplateError as error:
            raise PitError(
                f"This model's chat template can't be rendered ({error}).", "Choose another model."
            ) from None
        reply_suffix = prompt.partition(_REPLY_PLACEHOLDER)[2].lstrip()
        stop_tokens = (token.content for token in added_tokens if reply_suffix.startswith(token.content))
        stop = max(stop_tokens, key=len, default=chat_format.eos)
        self.chat_format = chat_format if stop == chat_format.eos else chat_format.replace(stop=stop)
        self.eos_token_id: int = self.backend.token_to_id(stop)

    def encode_prompt(self, messages: Sequence[Message]) -> list[int]:
        return self._encode(self.chat_format.render(messages))

    def encode_reply(self, text: str) -> list[int]:
        return [*self._encode(self.chat_format.escape_control_tokens(text)), self.eos_token_id]

    def encode_document(self, text: str) -> list[int]:
        """Encode with a BOS token and no EOS token, since a passage is seldom the end of its document."""
        return self._encode(
            (self.chat_format.bos or self.chat_format.eos) + self.chat_format.escape_control_tokens(text)
        )

    def decode(self, tokens: Sequence[int]) -> str:
        return self.backend.decode(list(tokens)).strip()

    def list_whole_words(self) -> list[str]:
        """Return the lower-case words that are single tokens."""
        decoded = self.backend.decode_batch(
            [[self.eos_token_id, token] for token in range(self.backend.get_vocab_size())], False
        )
        return [match[1] for text in decoded if (match := re.search(r" ([a-z]{4,})$", text))]

    def _encode(self, text: str) -> list[int]:
        return self.backend.encode(text, add_special_tokens=False).ids  # the template places BOS itself
