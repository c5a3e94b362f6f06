"""Quick fixes, suppression, refactorings and fix-all."""

from collections.abc import Callable, Iterator, Sequence

from lsprotocol import types

from rocm_lsp.features.actions import refactorings
from rocm_lsp.features.fixing import choose_fix, fix_all, merge
from rocm_lsp.features.results import Finding
from rocm_lsp.features.suppression import Suppressions
from rocm_lsp.rules.model import Fix
from rocm_lsp.server import convert
from rocm_lsp.server.documents import Document, Part
from rocm_lsp.server.handlers.diagnostics import shown
from rocm_lsp.server.notebooks import Notebook
from rocm_lsp.server.server import Server
from rocm_lsp.server.session import Session
from rocm_lsp.text.secrets import without_secrets

QUICK_FIX = types.CodeActionKind.QuickFix.value
REWRITE = types.CodeActionKind.RefactorRewrite.value
FIX_ALL = "source.fixAll.rocm-lsp"
NOTEBOOK_FIX_ALL = f"notebook.{FIX_ALL}"

MOST_MENDED = 50
"""Findings that one request offers quick fixes for. No menu has room for more."""


def register(server: Server) -> None:
    kinds = [QUICK_FIX, REWRITE, FIX_ALL, NOTEBOOK_FIX_ALL]
    options = types.CodeActionOptions(code_action_kinds=kinds, resolve_provider=True)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, options)(offer)
    server.feature(types.CODE_ACTION_RESOLVE)(resolve)


def offer(server: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    session, context = server.session, params.context
    document = session.holder(params.text_document.uri) if session.client.takes_actions else None
    is_unasked = context.trigger_kind == types.CodeActionTriggerKind.Automatic and not context.only
    if document is None or (is_unasked and document.uri in session.slow_to_fix):
        return []
    actions: list[types.CodeAction] = []
    failure = _plan(session, document, lambda: actions.extend(_actions(session, document, params)))
    if failure and (not is_unasked or document.uri in session.slow_to_fix):
        session.messages.show(failure)
    if failure and context.only and session.client.shows_disabled_actions:
        # Or the editor would go on to say that there is nothing to fix.
        disabled = types.CodeActionDisabled(failure)
        actions.append(types.CodeAction("ROCm fixes", context.only[0], disabled=disabled))
    return actions


def resolve(server: Server, action: types.CodeAction) -> types.CodeAction:
    session = server.session
    data = action.data if isinstance(action.data, dict) else {}
    document = session.documents.get(str(data.get("uri")))
    failure = None
    if document is None or document.revision != data.get("revision"):
        failure = "The fix was not applied, because the document has changed since it was offered."
    elif action.kind in (FIX_ALL, NOTEBOOK_FIX_ALL) and action.edit is None:

        def add_edit() -> None:
            action.edit = _fix_all_edit(session, document)

        failure = _plan(session, document, add_edit)
    if failure:
        # Not an error, since some clients would then apply the edit that they already hold.
        action.edit = None
        if session.client.shows_disabled_actions:
            action.disabled = types.CodeActionDisabled(failure)
        session.messages.show(failure)
    return action


def _plan(session: Session, document: Document, work: Callable[[], None]) -> str | None:
    """Does the work within the time limit, or returns what to tell the user."""
    subject = f"The fixes for {document.path.name}"
    session.slow_to_fix.discard(document.uri)
    try:
        session.workspace.in_time(work)
    except TimeoutError as error:
        session.slow_to_fix.add(document.uri)
        return f"{subject} were {error}."
    except Exception as error:
        session.messages.log_exception(error)
        return f"{subject} failed; see the log."
    return None


def _actions(
    session: Session, document: Document, params: types.CodeActionParams
) -> Iterator[types.CodeAction]:
    only = params.context.only
    analysis = session.analyse(document)
    findings = shown(analysis)
    here = []
    # A notebook's fix-all is asked of its first cell, which may be one that is not checked.
    if part := document.parts.get(params.text_document.uri):
        span = part.span(session.positions, params.range)
        here = [finding for finding in findings if finding.span.touches(span)]
        if _is_wanted(QUICK_FIX, only):
            yield from _quick_fixes(session, document, here[:MOST_MENDED], analysis.suppressions)
        if _is_wanted(REWRITE, only):
            with session.messages.containing_errors():
                for fix in refactorings(analysis, span):
                    yield _action(session, document, fix, REWRITE)
        if isinstance(document, Notebook) and only and _is_wanted(FIX_ALL, only):
            yield from _fix_cell(session, document, part, findings)
    kind = NOTEBOOK_FIX_ALL if isinstance(document, Notebook) else FIX_ALL
    # Editors ask on every move of the cursor; away from a finding, only on purpose counts.
    # It comes last because fixing invalidates the analysis.
    is_wanted = _is_wanted(kind, only) and (only or here)
    if is_wanted and any(choose_fix(_fixes(session, finding)) for finding in findings):
        yield types.CodeAction(
            "Apply all safe ROCm fixes",
            kind,
            edit=None if session.client.resolves_edits else _fix_all_edit(session, document),
            data=_origin(document),
        )


def _fix_cell(
    session: Session, notebook: Notebook, cell: Part, findings: list[Finding]
) -> Iterator[types.CodeAction]:
    """On save all cells are asked at once, so each may change only itself."""
    fixes = (choose_fix(_fixes(session, f)) for f in findings if cell.extent.covers(f.span))
    edits, _ = merge(
        fix for fix in fixes if fix and all(cell.extent.covers(edit.span) for edit in fix.edits)
    )
    if edits:
        fix = Fix("Apply the safe ROCm fixes in this cell", tuple(edits))
        yield _action(session, notebook, fix, FIX_ALL)


def _is_wanted(kind: str, only: Sequence[str] | None) -> bool:
    return not only or any(each in ("", kind) or kind.startswith(each + ".") for each in only)


def _quick_fixes(
    session: Session, document: Document, findings: list[Finding], suppressions: Suppressions
) -> Iterator[types.CodeAction]:
    # Findings may share a fix, and those on one line share a suppression.
    offers: dict[Fix, list[Finding]] = {}
    preferred = set()
    for finding in findings:
        fixes = _fixes(session, finding)
        if fixes and (not fixes[0].unsafe or len(fixes) == 1):
            preferred.add(fixes[0])
        for fix in fixes:
            offers.setdefault(fix, []).append(finding)
    for finding in findings:
        offers.setdefault(suppressions.suppress(finding.rule, finding.span), []).append(finding)
    for fix, mended in offers.items():
        action = _action(session, document, fix, QUICK_FIX)
        action.diagnostics = [convert.diagnostic(session, document, each) for each in mended]
        action.is_preferred = fix in preferred if session.client.prefers_actions else None
        yield action


def _fixes(session: Session, finding: Finding) -> Sequence[Fix]:
    with session.messages.containing_errors():
        return finding.fixes()
    return ()


def _action(session: Session, document: Document, fix: Fix, kind: str) -> types.CodeAction:
    title = f"{fix.title} (unsafe: {fix.unsafe.removesuffix('.')})" if fix.unsafe else fix.title
    edit = convert.workspace_edit(session, document, fix.edits)
    return types.CodeAction(without_secrets(title), kind, edit=edit, data=_origin(document))


def _origin(document: Document) -> dict[str, object]:
    return {"uri": document.uri, "revision": document.revision}


def _fix_all_edit(session: Session, document: Document) -> types.WorkspaceEdit:
    session.workspace.doubt_disk()  # Nobody reviews these edits, so "safe" must be up to date.
    settings = session.analyse(document).settings
    fixed = fix_all(
        session.workspace, document.path, document.lines.text, settings, language=document.language
    )
    return convert.workspace_edit(session, document, fixed.edits)
