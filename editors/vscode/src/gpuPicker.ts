import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { activeResource, type Gpu, listGpus } from "./gpus";

type Item = vscode.QuickPickItem;

export async function pickGpus(client: LanguageClient): Promise<void> {
  const scope = activeResource();
  const gpus = await listGpus(client);
  const before = gpus.flatMap((gpu) => gpu.chosenAs);
  const names = await ask(gpus.flatMap(itemsFor), before);
  if (!names) return;
  const settings = () => vscode.workspace.getConfiguration("rocm-lsp", scope);
  const level = levelFor(scope);
  if (names.length) {
    const isSame = names.length === before.length && names.every((name) => before.includes(name));
    if (!isSame) await settings().update("gpus", names, level);
    return;
  }
  const own = settings().inspect("gpus");
  const { Global, Workspace, WorkspaceFolder } = vscode.ConfigurationTarget;
  const values = {
    [Global]: own?.globalValue,
    [Workspace]: own?.workspaceValue,
    [WorkspaceFolder]: own?.workspaceFolderValue,
  };
  if (values[level]) await settings().update("gpus", undefined, level);
  // A wider level has a value, which only null can mask.
  if (settings().get("gpus")) await settings().update("gpus", null, level);
  void vscode.window.showInformationMessage(
    "No GPU is chosen here, so the project's configuration or the default applies.",
  );
}

function itemsFor(gpu: Gpu): Item[] {
  return [
    ...gpu.products.map((label) => ({ label, description: `${gpu.name}, ${gpu.family}` })),
    { label: gpu.name, description: gpu.family },
  ];
}

function ask(items: Item[], before: string[]): Promise<string[] | undefined> {
  const picker = vscode.window.createQuickPick();
  const initial = items.filter((item) => before.includes(item.label));
  picker.title = "GPUs that the code must run on";
  picker.placeholder = "Type one and press Enter, or tick several. With none, the project decides";
  picker.canSelectMany = picker.matchOnDescription = true;
  picker.items = [...initial, ...items.filter((item) => !initial.includes(item))];
  picker.selectedItems = initial;
  return new Promise((resolve) => {
    picker.onDidAccept(() => {
      const chosen = choice(picker, initial);
      if (!chosen) {
        picker.title = `No GPU is called ${picker.value}`;
        return;
      }
      resolve(chosen.map((item) => item.label));
      picker.hide();
    });
    picker.onDidHide(() => {
      resolve(undefined);
      picker.dispose();
    });
    picker.show();
  });
}

/** What the user means, who sees only the rows that match the filter. */
function choice(picker: vscode.QuickPick<Item>, initial: Item[]): readonly Item[] | undefined {
  const ticked = picker.selectedItems;
  const filter = plain(picker.value);
  if (!filter) return ticked;
  const matches = (item: Item) => plain(`${item.label},${item.description}`).includes(filter);
  if (ticked.some((item) => !initial.includes(item))) {
    return ticked.filter((item) => matches(item) || !initial.includes(item));
  }
  if (ticked.length < initial.length) return ticked;
  const named = picker.items.filter((item) => plain(item.label).includes(filter));
  const best =
    picker.activeItems.find(matches) ??
    named.find((item) => plain(item.label) === filter) ??
    named[0] ??
    picker.items.find(matches);
  return best && [best];
}

function plain(text: string): string {
  return text.toLowerCase().replace(/\b(amd|instinct|radeon)\b|[\s-]/g, "");
}

function levelFor(scope: vscode.Uri | undefined): vscode.ConfigurationTarget {
  const { Global, Workspace, WorkspaceFolder } = vscode.ConfigurationTarget;
  if (scope && vscode.workspace.getWorkspaceFolder(scope)) return WorkspaceFolder;
  return vscode.workspace.workspaceFolders ? Workspace : Global;
}
