import * as vscode from "vscode";
import {
  type CodeAction,
  CodeActionRequest,
  CodeActionResolveRequest,
  CodeActionTriggerKind,
  ExecuteCommandRequest,
  type LanguageClient,
  LSPErrorCodes,
  Range,
  ResponseError,
  WorkDoneProgress,
} from "vscode-languageclient/node";
import { activeSubject, isChecked } from "./client";

const FIX_ALL = "source.fixAll.rocm-lsp";
const NOTEBOOK_FIX_ALL = `notebook.${FIX_ALL}`;

/** The user ended it, or a newer check did, or the server has said why it failed. */
const NEEDS_NO_WORD: number[] = [LSPErrorCodes.RequestCancelled, LSPErrorCodes.RequestFailed];

/** VS Code's own command for code actions needs a cursor in code, and is silent without one. */
export async function fixAll(client: LanguageClient): Promise<void> {
  const { showInformationMessage, showWarningMessage } = vscode.window;
  const uri = activeSubject();
  if (!uri) return void showInformationMessage("Open a file that rocm-lsp checks first.");
  const options = { location: vscode.ProgressLocation.Window, title: "Planning the ROCm fixes" };
  const kind = vscode.window.activeNotebookEditor ? NOTEBOOK_FIX_ALL : FIX_ALL;
  const action = await vscode.window.withProgress(options, () => planFixes(client, uri, kind));
  const name = uri.path.split("/").at(-1);
  if (!action) return void showInformationMessage(`There are no safe ROCm fixes in ${name}.`);
  if (!action.edit) return; // The server has said why.
  const edit = await client.protocol2CodeConverter.asWorkspaceEdit(action.edit);
  if (!(client.validateWorkspaceEdit(action.edit) && (await vscode.workspace.applyEdit(edit)))) {
    void showWarningMessage(`The ROCm fixes were not applied: ${name} changed or is read-only.`);
  }
}

/** On save, VS Code asks only a notebook's first cell, which the server may never hear of. */
export function fixOnSaveFromProse(running: () => LanguageClient | undefined): vscode.Disposable {
  const kind = vscode.CodeActionKind.Empty.append(NOTEBOOK_FIX_ALL);
  const provider: vscode.CodeActionProvider = {
    async provideCodeActions(document, _range, { only }) {
      const client = running();
      const notebook = vscode.workspace.notebookDocuments.find(
        (each) => each.cellCount > 0 && each.cellAt(0).document === document,
      );
      if (!client || !notebook || !only?.contains(kind) || isChecked(document)) return [];
      const action = await planFixes(client, notebook.uri, NOTEBOOK_FIX_ALL);
      return action?.edit ? [await client.protocol2CodeConverter.asCodeAction(action)] : [];
    },
  };
  const cells = { scheme: "vscode-notebook-cell" };
  const metadata = { providedCodeActionKinds: [kind] };
  return vscode.languages.registerCodeActionsProvider(cells, provider, metadata);
}

async function planFixes(
  client: LanguageClient,
  uri: vscode.Uri,
  kind: string,
): Promise<CodeAction | undefined> {
  const actions = await client.sendRequest(CodeActionRequest.type, {
    textDocument: { uri: client.code2ProtocolConverter.asUri(uri) },
    range: Range.create(0, 0, 0, 0),
    context: { diagnostics: [], only: [kind], triggerKind: CodeActionTriggerKind.Invoked },
  });
  const action = actions?.[0] as CodeAction | undefined;
  if (!action || action.disabled) return action;
  return client.sendRequest(CodeActionResolveRequest.type, action);
}

export async function showPlan(client: LanguageClient): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  const uris = document ? [client.code2ProtocolConverter.asUri(document.uri)] : [];
  try {
    const params = { command: "rocm-lsp.showPlan", arguments: uris };
    await client.sendRequest(ExecuteCommandRequest.type, params);
  } catch (error) {
    if (!(error instanceof ResponseError && NEEDS_NO_WORD.includes(error.code))) throw error;
  }
}

export async function checkWorkspace(client: LanguageClient): Promise<void> {
  const location = vscode.ProgressLocation.Notification;
  const options = { location, title: "Checking the workspace for ROCm", cancellable: true };
  await vscode.window.withProgress(options, async (progress, cancellation) => {
    const workDoneToken = `check-${Date.now()}`;
    let shown = 0;
    const listener = client.onProgress(WorkDoneProgress.type, workDoneToken, (step) => {
      if (step.kind !== "report") return;
      const { message = "", percentage = shown } = step;
      progress.report({ message, increment: percentage - shown });
      shown = percentage;
    });
    try {
      const params = { command: "rocm-lsp.checkWorkspace", workDoneToken };
      await client.sendRequest(ExecuteCommandRequest.type, params, cancellation);
      await vscode.commands.executeCommand("workbench.panel.markers.view.focus");
    } catch (error) {
      if (error instanceof ResponseError && NEEDS_NO_WORD.includes(error.code)) return;
      // A restarted server takes the check up again.
      if (client.isRunning()) throw error;
    } finally {
      listener.dispose();
    }
  });
}
