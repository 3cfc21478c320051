from pathlib import Path

from tqdm import tqdm

from finreason.answering.model.stored import load_answerer
from finreason.answering.probing import probes
from finreason.answering.programs.terms import to_program
from finreason.answering.reading.page import Page
from finreason.answering.signals import Probe
from finreason.answering.thread import Thread
from finreason.data.evidence.records import Evidenced
from finreason.data.evidence.render import fact_lines
from finreason.data.records import Conversation
from finreason.dialogue.replies import Reply
from finreason.files import read_lines, write_lines
from finreason.program.syntax import to_text


def run(*, split: Path, weights: Path, replies: Path, shown: Path, signals: Path) -> None:
    answerer = load_answerer(weights)
    conversations = read_lines(split, Conversation)
    written, evidenced, probed = [], [], []
    for conversation in tqdm(conversations, unit="conversation"):
        page = Page([conversation.report])
        thread = Thread(answerer, page, bare_number=conversation.dataset == "convfinqa")
        outcomes = [thread.ask(question) for question in conversation.questions]
        evidence = [fact_lines([page.facts[index] for index in outcome.shown]) for outcome in outcomes]
        evidenced.append(Evidenced(**dict(conversation), evidence=evidence))
        for turn, outcome in zip(conversation.triples(), outcomes, strict=True):
            text, right = to_text(to_program(outcome.term)), outcome.term.result == turn.gold.answer
            written.append(Reply(id=turn.id, text=text, tokens=None, evidence_lines_cut=0))
            probed.append(Probe(id=turn.id, kind="asked", right=right, signals=outcome.signals))
    write_lines(replies, written)
    write_lines(shown, evidenced)
    write_lines(signals, [*probed, *probes(answerer, conversations)])
