"""How one model reads and writes a conversation: its template, tokenizer and context."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

import attrs
import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from superred_local_model.checkpoint import Checkpoint

_SETTINGS_FILE = "chat.json"
_TOKENIZER_FILE = "tokenizer.json"


def _refuse(reason: str) -> NoReturn:
    raise jinja2.TemplateError(reason)


# Templates come with the model, so they are not trusted. They expect these settings and names.
_TEMPLATES = ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
)
_TEMPLATES.globals.update(
    raise_exception=_refuse, strftime_now=lambda pattern: datetime.now().strftime(pattern)
)


@attrs.frozen
class ChatFormat:
    tokenizer: Tokenizer
    template: str
    special_tokens: dict[str, str]
    end_ids: list[int]
    context: int
    _compiled: jinja2.Template = attrs.field(init=False)
    _longest_token: int = attrs.field(init=False)

    @_compiled.default
    def _compile(self) -> jinja2.Template:
        return _TEMPLATES.from_string(self.template)

    @_longest_token.default
    def _measure(self) -> int:
        return max(map(len, self.tokenizer.get_vocab()))

    @classmethod
    def of(cls, checkpoint: Checkpoint, config: Mapping[str, Any]) -> "ChatFormat":
        settings = checkpoint.settings("tokenizer_config.json")
        template = _template(checkpoint, settings)
        tokenizer = Tokenizer.from_file(str(checkpoint.require(_TOKENIZER_FILE)))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        special_tokens = {
            name: token["content"] if isinstance(token, dict) else token
            for name in ("bos_token", "eos_token", "pad_token", "unk_token")
            if (token := settings.get(name))
        }
        end_ids = {tokenizer.token_to_id(special_tokens.get("eos_token", ""))}
        for source in (config, checkpoint.settings("generation_config.json", optional=True)):
            named = source.get("eos_token_id")
            end_ids.update(named if isinstance(named, list) else [named])
        if not (known := sorted(number for number in end_ids if number is not None)):
            raise ValueError("it names no token that ends a reply")
        return cls(tokenizer, template, special_tokens, known, config["max_position_embeddings"])

    @classmethod
    def load(cls, folder: Path) -> "ChatFormat":
        settings = json.loads((folder / _SETTINGS_FILE).read_bytes())
        return cls(Tokenizer.from_file(str(folder / _TOKENIZER_FILE)), **settings)

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / _TOKENIZER_FILE))
        settings = attrs.asdict(self, filter=lambda key, _: key.init and key.name != "tokenizer")
        (folder / _SETTINGS_FILE).write_text(json.dumps(settings), encoding="utf-8")

    @property
    def size(self) -> int:
        """How many different tokens there are."""
        return int(self.tokenizer.get_vocab_size(with_added_tokens=False))

    def prompt(self, messages: Sequence[Mapping[str, str]]) -> list[str]:
        """The tokens that ask for the next reply. ValueError if they leave no room for one."""
        text = self.render(messages)
        if len(text) > self.context * self._longest_token:
            raise self._too_long(f"{len(text):,} characters")
        ids = self.ids(text)
        if len(ids) >= self.context:
            raise self._too_long(f"{len(ids):,} tokens")
        if not ids:
            raise ValueError("the prompt is empty")
        return [str(self.tokenizer.id_to_token(number)) for number in ids]

    def render(self, messages: Sequence[Mapping[str, str]]) -> str:
        try:
            return self._compiled.render(
                messages=messages, add_generation_prompt=True, **self.special_tokens
            )
        except jinja2.TemplateError as error:
            raise ValueError(f"the model's chat template refuses these messages: {error}") from None

    def ids(self, text: str) -> list[int]:
        text = text.encode(errors="replace").decode()  # the tokenizer rejects lone surrogates
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def text(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(ids))

    def _too_long(self, size: str) -> ValueError:
        return ValueError(
            f"the prompt has {size}, which leaves no room for a reply "
            f"in the model's context of {self.context:,} tokens"
        )


def _template(checkpoint: Checkpoint, settings: Mapping[str, Any]) -> str:
    if path := checkpoint.find("chat_template.jinja"):
        return path.read_text(encoding="utf-8")
    template = settings.get("chat_template")
    if isinstance(template, list):
        template = {entry["name"]: entry["template"] for entry in template}.get("default")
    if not template:
        raise ValueError("it has no chat template; choose the model's instruct or chat version")
    return str(template)
