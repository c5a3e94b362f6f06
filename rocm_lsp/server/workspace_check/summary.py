"""What the command says when it ends."""

from collections import Counter
from pathlib import Path

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.server.handlers.diagnostics import shown
from rocm_lsp.server.session import Session
from rocm_lsp.server.workspace_check.board import Board, real_name


def summary(session: Session, board: Board) -> str:
    verdicts = _verdicts(session, board)
    problems = sum(number for verdict, number in verdicts.items() if verdict.is_problem)
    found = _count(problems, "problem") if problems else "no problems"
    sentences = [f"Checked {_count(len(board.survey.files), 'file')}: {found}."]
    if unchecked := verdicts[Verdict.UNCHECKED]:
        sentences.append(f"{_count(unchecked, 'place')} could not be checked.")
    if board.survey.errors:
        sentences.append("Files were left out because of errors; see the log.")
    return " ".join(sentences)


def _verdicts(session: Session, board: Board) -> Counter[Verdict]:
    """Of an open file, what the user sees counts, and not what is saved."""
    closed = (result for path, result in board.results.items() if not board.is_open(path))
    verdicts = Counter(verdict for result in closed for verdict in result.verdicts)
    listed = board.survey.files.keys()
    for document in session.documents.values():
        if not listed.isdisjoint([document.path, Path(real_name(document.path))]):
            with session.messages.containing_errors():
                analysis = session.analyse(document, is_hurried=False)
                verdicts.update(each.verdict for each in shown(analysis))
    return verdicts


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
