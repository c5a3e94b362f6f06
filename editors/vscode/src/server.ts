import { mkdir } from "node:fs/promises";
import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  type LanguageClient,
} from "vscode-languageclient/node";
import { createClient } from "./client";
import { PrivateCopy } from "./privateCopy";
import { findServer } from "./programs";
import type { PythonSelection } from "./python";

/** Starts and stops the server, one change at a time. */
export class Server {
  private readonly changes = new vscode.EventEmitter<void>();
  /** Fires before and after each change, and when it has checked a document. */
  readonly onDidChange = this.changes.event;
  /** Whether a document or a command has called for it yet. */
  isWanted = false;
  private readonly privateCopy: PrivateCopy;
  private readonly storage: string;
  private current: { program: string; client: LanguageClient } | undefined;
  private queue = Promise.resolve();
  private queued = 0;

  constructor(
    context: vscode.ExtensionContext,
    private readonly python: PythonSelection,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.privateCopy = new PrivateCopy(context, log);
    this.storage = context.globalStorageUri.fsPath;
  }

  get client(): LanguageClient | undefined {
    return this.current?.client.isRunning() ? this.current.client : undefined;
  }

  get isChanging(): boolean {
    return this.queued > 0;
  }

  restart(): Promise<void> {
    this.isWanted = true;
    return this.enqueue(async () => {
      await this.stop();
      const program = await this.locate();
      if (program) await this.start(program);
      else void this.offerInstall();
    });
  }

  /** The setting or the Python environment changed, and with it perhaps the program. */
  async followSurroundings(): Promise<void> {
    if (!this.isWanted) return;
    return this.enqueue(async () => {
      const program = await this.locate().catch(async (error) => {
        await this.stop(); // The user has asked for another program than the one that runs.
        throw error;
      });
      if (program && program !== this.current?.program) {
        await this.start(program);
      } else {
        const { type } = DidChangeConfigurationNotification;
        await this.client?.sendNotification(type, { settings: null });
      }
    });
  }

  async use(action: (client: LanguageClient) => Promise<void>): Promise<void> {
    await this.queue;
    if (!this.client) await this.restart();
    if (this.client) await action(this.client);
  }

  async stop(): Promise<void> {
    const client = this.current?.client;
    this.current = undefined;
    await client?.dispose().catch((error) => this.log.warn(String(error)));
  }

  private async locate(): Promise<string | undefined> {
    await mkdir(this.storage, { recursive: true });
    const interpreter = await this.interpreter();
    return (await findServer(interpreter)) ?? this.privateCopy.find(interpreter);
  }

  private interpreter(): Promise<string | undefined> {
    return this.python.interpreter(vscode.workspace.workspaceFolders?.[0]?.uri);
  }

  private async start(program: string): Promise<void> {
    await this.stop();
    this.log.info(`Starting ${program}`);
    const { python, log, storage: neutralFolder } = this;
    const onDidCheck = () => this.changes.fire();
    const client = createClient({ program, neutralFolder, python, log, onDidCheck });
    client.onDidChangeState(() => this.changes.fire());
    this.current = { program, client };
    await client.start();
  }

  /** Outside the queue, since the question may never be answered. */
  private async offerInstall(): Promise<void> {
    const install = "Install";
    const answer = await vscode.window.showInformationMessage(
      "rocm-lsp was not found. Install a private copy? pip will download its dependencies.",
      install,
    );
    if (answer !== install) return;
    await this.enqueue(async () => {
      const program = await this.locate();
      await this.start(program ?? (await this.privateCopy.install(await this.interpreter())));
    });
  }

  private enqueue(change: () => Promise<void>): Promise<void> {
    this.queued++;
    this.changes.fire();
    this.queue = this.queue
      .then(change)
      .catch((error) => void this.report(error))
      .finally(() => {
        this.queued--;
        this.changes.fire();
      });
    return this.queue;
  }

  private async report(error: unknown): Promise<void> {
    if (error instanceof Error && error.name === "AbortError") return;
    const message = error instanceof Error ? error.message : String(error);
    this.log.error(message);
    const lastLine = message.trim().split("\n").at(-1);
    if (await vscode.window.showErrorMessage(`rocm-lsp could not start: ${lastLine}`, "Show Log")) {
      this.log.show();
    }
  }
}
