// Starts `bnql lsp` for model files.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = (context) => {
  const command = vscode.workspace.getConfiguration("bnql").get("path");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "bnql" }));
  client = new LanguageClient("bnql", { command, args: ["lsp"] }, { documentSelector });

  // The library's files are inside the command, so the server gives their text.
  const provideTextDocumentContent = async (uri) =>
    (await client.sendRequest("workspace/textDocumentContent", { uri: uri.toString() })).text;
  context.subscriptions.push(vscode.workspace.registerTextDocumentContentProvider("bnql", { provideTextDocumentContent }));
  return client.start();
};

exports.deactivate = () => client?.stop();
