"""Has a model answer whole conversations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import torch
from pydantic import TypeAdapter

from finreason.config import Decoding
from finreason.data.schema import Evidenced
from finreason.generation.prompts import Prompter, Reply
from finreason.models.generate import Prompt, Script, decode

_REPLIES = TypeAdapter(list[Reply])


def converse(
    model: torch.nn.Module,
    prompter: Prompter,
    conversations: Sequence[Evidenced],
    script: Callable[[Prompter, Evidenced], Script[list[Reply]]],
    decoding: Decoding,
    checkpoints: Path,
) -> Iterator[list[Reply]]:
    """Each conversation's replies, in order. They are saved as they come, and not decoded twice."""
    checkpoints.mkdir(parents=True, exist_ok=True)
    with (checkpoints / "replies.jsonl").open("a+b", buffering=0) as journal:
        journal.seek(0)
        *saved, unfinished = journal.read().split(b"\n")
        journal.truncate(journal.tell() - len(unfinished))
        yield from map(_REPLIES.validate_json, saved)
        scripts = (script(prompter, conversation) for conversation in conversations[len(saved) :])
        for replies in decode(model, scripts, prompter.chat.end_token, decoding):
            journal.write(_REPLIES.dump_json(replies) + b"\n")
            yield replies


def on_own_history(prompter: Prompter, conversation: Evidenced) -> Script[list[Reply]]:
    turns: list[str] = []
    replies = []
    for turn, message in enumerate(prompter.messages(conversation)):
        turns.append(message.text)
        generated = yield Prompt(prompter.chat.prompt(turns))
        replies.append(prompter.reply(conversation.turn_id(turn), message, generated))
        turns.append(replies[-1].text)
    return replies


def on_gold_history(
    prompter: Prompter, conversation: Evidenced, *, own: Mapping[str, Reply] = frozendict(), mining: bool = False
) -> Script[list[Reply]]:
    """While the model's `own` history equals gold, so do its prompts, and those replies are taken over.

    In `mining`, on train, gold is the guess at each reply.
    """
    chat, replies, is_same = prompter.chat, [], True
    chats = zip(prompter.messages(conversation), prompter.gold_chats(conversation), strict=True)
    for turn, (message, (turns, gold)) in enumerate(chats):
        name = conversation.turn_id(turn)
        if is_same and name in own:
            replies.append(own[name])
        else:
            generated = yield Prompt(chat.prompt(turns), chat.reply(turns, gold) if mining else ())
            replies.append(prompter.reply(name, message, generated))
        is_same = is_same and replies[-1].text == gold
    return replies
