import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { activeSubject } from "./client";
import type { Server } from "./server";

export interface Gpu {
  name: string;
  family: string;
  products: string[];
  target: boolean;
  /** The names that the settings give it. There are none for a default target. */
  chosenAs: string[];
}

/** Shows the GPUs that the active document is checked for, wherever they were set. */
export class GpuStatus implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(
    "gpus",
    vscode.StatusBarAlignment.Right,
  );
  private readonly subscriptions: vscode.Disposable[];
  private updates = 0;

  constructor(private readonly server: Server) {
    this.item.name = "ROCm Target GPUs";
    const update = () => this.update();
    this.subscriptions = [
      this.item,
      server.onDidChange(update),
      vscode.window.onDidChangeActiveTextEditor(update),
      vscode.window.onDidChangeActiveNotebookEditor(update),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async update(): Promise<void> {
    const update = ++this.updates;
    if (!activeSubject()) return this.item.hide();
    const { client } = this.server;
    const gpus = client && (await listGpus(client).catch(() => undefined));
    if (update !== this.updates) return;
    if (gpus) {
      const targets = gpus.filter((gpu) => gpu.target);
      const names = targets.flatMap((gpu) => (gpu.chosenAs.length ? gpu.chosenAs : [gpu.name]));
      const label = names.length > 2 ? `${names.length} GPUs` : names.join(", ");
      const lines = targets.map((gpu) => `${gpu.name}: ${gpu.products.join(", ")}`);
      this.item.text = `$(chip) ROCm: ${label}`;
      this.item.tooltip = ["Checked for these GPUs. Click to change.", ...lines].join("\n");
      this.item.command = "rocm-lsp.pickGpus";
    } else if (this.server.isChanging) {
      this.item.text = "$(sync~spin) ROCm";
      this.item.tooltip = "rocm-lsp is starting. Click to see its log.";
      this.item.command = "rocm-lsp.showLog";
    } else {
      this.item.text = "$(warning) ROCm: off";
      this.item.tooltip = "rocm-lsp is not running. Click to start it.";
      this.item.command = "rocm-lsp.restart";
    }
    this.item.show();
  }
}

export function listGpus(client: LanguageClient): Promise<Gpu[]> {
  return client.sendRequest("rocm-lsp/listGpus", { uri: activeResource()?.toString() ?? "" });
}

/** Whose settings count. */
export function activeResource(): vscode.Uri | undefined {
  const { activeNotebookEditor, activeTextEditor } = vscode.window;
  const uri = activeNotebookEditor?.notebook.uri ?? activeTextEditor?.document.uri;
  return uri?.scheme === "file" ? uri : vscode.workspace.workspaceFolders?.[0]?.uri;
}
