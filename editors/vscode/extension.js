// Tells VS Code how to start the debug adapter. All else is `warptape debug --dap`.
const vscode = require("vscode");

function createDebugAdapterDescriptor({ configuration, workspaceFolder }) {
  const { tape, launch, args = [] } = configuration;
  if (!tape) throw new Error('The launch configuration needs a "tape".');
  const words = ["debug", "--dap", ...(launch ? ["--launch", String(launch)] : []), ...args, "--", tape];
  const command = vscode.workspace.getConfiguration("warptape").get("path");
  return new vscode.DebugAdapterExecutable(command, words, { cwd: workspaceFolder?.uri.fsPath });
}

exports.activate = (context) => {
  const factory = vscode.debug.registerDebugAdapterDescriptorFactory("warptape", { createDebugAdapterDescriptor });
  context.subscriptions.push(factory);
};
