"""Token ids of a chat, built piece by piece so that they only ever grow.

Chat templates may rewrite earlier turns when a later one is added. Built from pieces, a training
sequence holds every generation prompt as an exact prefix, and decoding can keep its cache.
"""

from transformers import PreTrainedTokenizerBase

from finreason.errors import InputError

_REPLY, _QUESTION = "<<reply>>", "<<question>>"


class Chat:
    def __init__(self, tokenizer: PreTrainedTokenizerBase, instructions: str) -> None:
        if not tokenizer.chat_template:
            raise InputError(f"{tokenizer.name_or_path} has no chat template; use an instruction-tuned model")
        self.tokenizer = tokenizer
        first = self._render(("system", instructions), ("user", _QUESTION))
        later = self._render(("user", "."), ("assistant", _REPLY), ("user", _QUESTION)).partition(_REPLY)[2]
        self._first = [self._markup(part) for part in first.split(_QUESTION)]
        self._later = [self._markup(part) for part in later.split(_QUESTION)]
        self.end_token = self._later[0].pop(0)

    def ask(self, history: list[int], message: str) -> list[int]:
        """The prompt for the reply to `message`. `history` is empty, or ends with a reply."""
        before, after = self._later if history else self._first
        return [*history, *before, *self.encode(message), *after]

    def reply(self, text: str) -> list[int]:
        return [*self.encode(text), self.end_token]

    def encode(self, text: str) -> list[int]:
        """Text from a report or a model stays text, even where it spells a control token."""
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True)).strip()

    def _markup(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=False))

    def _render(self, *turns: tuple[str, str]) -> str:
        messages = [{"role": role, "content": content} for role, content in turns]
        # Llama's template would otherwise write today's date into the prompt.
        return str(
            self.tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, date_string="1 Jan 2025"
            )
        )
