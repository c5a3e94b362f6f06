/**
 * A cell has no URI while its notebook is closed, and a row for the file opens the first cell.
 * So such rows belong to stand-in documents, which hand over to the real cell when opened.
 */
import * as vscode from "vscode";
import type { Range } from "vscode-languageclient/node";

const SCHEME = "rocm-lsp-cell";

interface Place {
  /** From 1, and counting cells of every kind. */
  cell: number;
  range: Range;
}

type Publish = (uri: vscode.Uri, diagnostics: vscode.Diagnostic[]) => void;

export class ClosedCellRows {
  private readonly cells = new Map<string, number[]>();

  publish(uri: vscode.Uri, diagnostics: vscode.Diagnostic[], next: Publish): void {
    const inCell = (cell?: number) => diagnostics.filter((each) => placeOf(each)?.cell === cell);
    const cells = diagnostics.flatMap((each) => placeOf(each)?.cell ?? []);
    for (const cell of new Set([...(this.cells.get(uri.toString()) ?? []), ...cells])) {
      next(uri.with({ scheme: SCHEME, query: String(cell) }), inCell(cell).map(moved));
    }
    if (cells.length) this.cells.set(uri.toString(), cells);
    else this.cells.delete(uri.toString());
    next(uri, inCell(undefined));
  }
}

export class ClosedCellOpener implements vscode.Disposable {
  private readonly subscriptions = [
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: async (uri) => (await cellOf(uri)).document.getText(),
    }),
    vscode.window.onDidChangeActiveTextEditor((editor) => {
      if (editor?.document.uri.scheme === SCHEME) void handOver(editor);
    }),
  ];

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }
}

function placeOf(diagnostic: vscode.Diagnostic): Place | undefined {
  return (diagnostic as { data?: Place }).data;
}

function moved(diagnostic: vscode.Diagnostic): vscode.Diagnostic {
  const { start, end } = (placeOf(diagnostic) as Place).range;
  diagnostic.range = new vscode.Range(start.line, start.character, end.line, end.character);
  return diagnostic;
}

async function cellOf(standIn: vscode.Uri): Promise<vscode.NotebookCell> {
  const file = standIn.with({ scheme: "file", query: "" });
  return (await vscode.workspace.openNotebookDocument(file)).cellAt(Number(standIn.query) - 1);
}

async function handOver(standIn: vscode.TextEditor): Promise<void> {
  const { uri } = standIn.document;
  const cell = await cellOf(uri);
  const { selection, viewColumn = vscode.ViewColumn.Active } = standIn;
  await vscode.commands.executeCommand("vscode.open", cell.document.uri, { selection, viewColumn });
  const { tabGroups } = vscode.window;
  const isStandIn = ({ input }: vscode.Tab) =>
    input instanceof vscode.TabInputText && input.uri.toString() === uri.toString();
  await tabGroups.close(tabGroups.all.flatMap((group) => group.tabs).filter(isStandIn), true);
}
