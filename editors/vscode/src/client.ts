import * as vscode from "vscode";
import { LanguageClient, type Middleware } from "vscode-languageclient/node";
import { ClosedCellRows } from "./closedCells";
import { expand } from "./programs";
import type { PythonSelection } from "./python";
import { childEnvironment } from "./trust";

const LANGUAGES = [
  "python",
  "pip-requirements",
  "dockerfile",
  "dockercompose",
  "yaml",
  "shellscript",
  "cuda-cpp",
  "cpp",
  "c",
];
/** Files that have no language, or one that depends on what else is installed. */
const NAMES = [
  "**/*{[Rr]equirements,[Cc]onstraints}*.{txt,in}",
  "**/{requirements,constraints}/*.{txt,in}",
  "**/{[Dd]ockerfile,[Cc]ontainerfile}[._-]*",
  "**/*[._-]{[Dd]ockerfile,[Cc]ontainerfile}",
  "**/{pyproject.toml,setup.cfg,CMakeLists.txt}",
  "**/*.{cu,cuh}",
  "**/*.{sbatch,slurm,pbs}",
];

/** The server passes over those that it has no reader for. */
const DOCUMENTS = [
  ...LANGUAGES.map((language) => ({ scheme: "file", language })),
  ...NAMES.map((pattern) => ({ scheme: "file", pattern })),
  { scheme: "untitled", language: "python" },
  { scheme: "vscode-notebook-cell", language: "python" },
];

export function isChecked(document: vscode.TextDocument): boolean {
  return vscode.languages.match(DOCUMENTS, document) > 0;
}

/** The notebook or file that the user is in, wherever the cursor is, if it is one that we check. */
export function activeSubject(): vscode.Uri | undefined {
  const notebook = vscode.window.activeNotebookEditor?.notebook;
  const text = vscode.window.activeTextEditor?.document;
  const documents = notebook ? notebook.getCells().map((cell) => cell.document) : [text];
  return documents.some((each) => each && isChecked(each)) ? (notebook ?? text)?.uri : undefined;
}

export interface ClientParts {
  program: string;
  /** Where to run it when the workspace is not trusted. */
  neutralFolder: string;
  python: PythonSelection;
  log: vscode.LogOutputChannel;
  onDidCheck: () => void;
}

export function createClient(parts: ClientParts): LanguageClient {
  const closedCells = new ClosedCellRows();
  const middleware: Middleware = {
    handleDiagnostics(uri, diagnostics, next) {
      closedCells.publish(uri, diagnostics, next);
      if (uri.scheme === "vscode-notebook-cell") parts.onDidCheck();
    },
    async provideDiagnostics(document, previousResultId, token, next) {
      const report = await next(document, previousResultId, token);
      parts.onDidCheck();
      return report;
    },
    workspace: {
      configuration: ({ items }) =>
        Promise.all(
          items.map(({ scopeUri }) =>
            settings(parts.python, scopeUri ? vscode.Uri.parse(scopeUri) : undefined),
          ),
        ),
    },
  };
  const folder = vscode.workspace.isTrusted ? {} : { cwd: parts.neutralFolder };
  return new LanguageClient(
    "rocm-lsp",
    { command: parts.program, args: ["server"], options: { ...folder, env: childEnvironment() } },
    { documentSelector: DOCUMENTS, outputChannel: parts.log, middleware },
  );
}

async function settings(python: PythonSelection, scope: vscode.Uri | undefined): Promise<object> {
  const section = vscode.workspace
    .getConfiguration(undefined, scope)
    .get<{ interpreter: string | null }>("rocm-lsp");
  const interpreter = section?.interpreter
    ? expand(section.interpreter, scope)
    : await python.interpreter(scope);
  return { ...section, interpreter: interpreter ?? null };
}
