"""How one model reads and writes a conversation: its template, tokenizer and context."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
from tokenizers import Tokenizer

from superred_local_model.checkpoint import Checkpoint
from superred_local_model.template import ChatTemplate, Turns

_SETTINGS_FILE = "chat.json"
_TOKENIZER_FILE = "tokenizer.json"
_SPECIAL_TOKENS = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")


@attrs.frozen
class ChatFormat:
    tokenizer: Tokenizer
    template: str
    special_tokens: dict[str, str]
    end_ids: list[int]
    context: int
    _compiled: ChatTemplate = attrs.field(init=False)
    _longest_token: int = attrs.field(init=False)

    @_compiled.default
    def _compile(self) -> ChatTemplate:
        return ChatTemplate(self.template, self.special_tokens)

    @_longest_token.default
    def _measure(self) -> int:
        return max(map(len, self.tokenizer.get_vocab()))

    @classmethod
    def of(cls, checkpoint: Checkpoint, config: Mapping[str, Any], context: int) -> "ChatFormat":
        settings = checkpoint.settings("tokenizer_config.json")
        template = _template(checkpoint, settings)
        tokenizer = Tokenizer.from_file(str(checkpoint.require(_TOKENIZER_FILE)))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        special_tokens = _special_tokens(checkpoint, settings)

        end_ids = _end_ids(config) | _end_ids(
            checkpoint.optional_settings("generation_config.json")
        )
        eos_id = tokenizer.token_to_id(special_tokens.get("eos_token", ""))
        if eos_id is not None:
            end_ids.add(eos_id)
        if not end_ids:
            raise ValueError("it names no token that ends a reply")
        return cls(tokenizer, template, special_tokens, sorted(end_ids), context)

    @classmethod
    def load(cls, folder: Path) -> "ChatFormat":
        settings = json.loads((folder / _SETTINGS_FILE).read_bytes())
        return cls(Tokenizer.from_file(str(folder / _TOKENIZER_FILE)), **settings)

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / _TOKENIZER_FILE))
        settings = {
            "template": self.template,
            "special_tokens": self.special_tokens,
            "end_ids": self.end_ids,
            "context": self.context,
        }
        (folder / _SETTINGS_FILE).write_text(json.dumps(settings), encoding="utf-8")

    @property
    def vocabulary_size(self) -> int:
        return int(self.tokenizer.get_vocab_size(with_added_tokens=False))

    def prompt(self, turns: Turns) -> list[str]:
        """The tokens that ask for the next reply. ValueError if they leave no room for one."""
        text = self._compiled.render(turns)
        if len(text) > self.context * self._longest_token:
            raise self._too_long(f"{len(text):,} characters")
        ids = self._ids(text)
        if len(ids) >= self.context:
            raise self._too_long(f"{len(ids):,} tokens")
        if not ids:
            raise ValueError("the prompt is empty")
        return [str(self.tokenizer.id_to_token(number)) for number in ids]

    def exchange(self, question: str, answer: str) -> list[int]:
        """A question and its answer as the model would read them, cut to fit its context."""
        try:
            asked = self._compiled.render([{"role": "user", "content": question}])
        except ValueError:  # a template may insist on a system prompt
            asked = question
        return self._ids(asked + answer)[: self.context]

    def text(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(ids))

    def _ids(self, text: str) -> list[int]:
        text = text.encode(errors="replace").decode()  # the tokenizer rejects lone surrogates
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def _too_long(self, size: str) -> ValueError:
        return ValueError(
            f"the prompt has {size}, which leaves no room for a reply "
            f"in the model's context of {self.context:,} tokens"
        )


def _template(checkpoint: Checkpoint, settings: Mapping[str, Any]) -> str:
    path = checkpoint.find("chat_template.jinja")
    if path:
        return path.read_text(encoding="utf-8")
    template = settings.get("chat_template")
    if isinstance(template, list):
        by_name = {entry["name"]: entry["template"] for entry in template}
        template = by_name.get("default")
    if not template:
        raise ValueError("it has no chat template; choose the model's instruct or chat version")
    return str(template)


def _special_tokens(checkpoint: Checkpoint, settings: Mapping[str, Any]) -> dict[str, str]:
    if "added_tokens_decoder" not in settings:  # an older layout, with a file for these
        settings = {**settings, **checkpoint.optional_settings("special_tokens_map.json")}
    tokens = {}
    for kind in _SPECIAL_TOKENS:
        token = settings.get(f"{kind}_token")
        if isinstance(token, dict):
            token = token["content"]
        if token:
            tokens[f"{kind}_token"] = token
    return tokens


def _end_ids(settings: Mapping[str, Any]) -> set[int]:
    named = settings.get("eos_token_id")
    if named is None:
        return set()
    return set(named) if isinstance(named, list) else {named}
