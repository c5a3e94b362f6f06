import * as vscode from "vscode";
import { isChecked } from "./client";
import { ClosedCellOpener } from "./closedCells";
import { checkWorkspace, fixAll, fixOnSaveFromProse, showPlan } from "./commands";
import { pickGpus } from "./gpuPicker";
import { GpuStatus } from "./gpus";
import { PythonSelection } from "./python";
import { Server } from "./server";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("rocm-lsp", { log: true });
  const python = new PythonSelection(log);
  const server = new Server(context, python, log);
  running = server;
  const command = vscode.commands.registerCommand;
  // Activation events cannot name an opened file, so the server waits for one here.
  const startFor = (document: vscode.TextDocument) => {
    if (!server.isWanted && isChecked(document)) void server.restart();
  };
  const restart = async () => {
    await server.restart();
    if (server.client) vscode.window.setStatusBarMessage("rocm-lsp has restarted", 5000);
  };
  context.subscriptions.push(
    log,
    python,
    new GpuStatus(server),
    new ClosedCellOpener(),
    fixOnSaveFromProse(() => server.client),
    command("rocm-lsp.restart", restart),
    command("rocm-lsp.showLog", () => log.show()),
    command("rocm-lsp.fixAll", () => server.use(fixAll)),
    command("rocm-lsp.pickGpus", () => server.use(pickGpus)),
    command("rocm-lsp.runWorkspaceCheck", () => server.use(checkWorkspace)),
    command("rocm-lsp.openPlan", () => server.use(showPlan)),
    python.onDidChange(() => server.followSurroundings()),
    vscode.workspace.onDidOpenTextDocument(startFor),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.isWanted && server.restart()),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("rocm-lsp.path")) void server.followSurroundings();
    }),
  );
  vscode.workspace.textDocuments.forEach(startFor);
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
