// Debugs the tutorial's tape through VS Code's own client library, with the adapter that our extension starts.
//
// usage: node editor.js WARPTAPE TAPE
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const Module = require("node:module");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

function startAdapter(configuration) {
  let factory;
  const vscode = {
    debug: { registerDebugAdapterDescriptorFactory: (_, given) => (factory = given) },
    workspace: { getConfiguration: () => ({ get: () => process.argv[2] }) },
    DebugAdapterExecutable: function (command, words) {
      return spawn(command, words, { stdio: ["pipe", "pipe", "inherit"] });
    },
  };
  const load = Module._load;
  Module._load = (name, ...rest) => (name === "vscode" ? vscode : load(name, ...rest));
  require("../../../../../editors/vscode/extension.js").activate({ subscriptions: [] });
  return factory.createDebugAdapterDescriptor({ configuration });
}

async function main() {
  const configuration = { tape: process.argv[3], launch: 2 };
  const [adapter, client] = [startAdapter(configuration), new DebugClient("", "", "warptape")];
  client.defaultTimeout = 60000;
  client.connect(adapter.stdout, adapter.stdin);
  let [output, threadId, frame] = [""];
  client.on("output", (event) => (output += event.body.output));

  const top = async (threadId) => (await client.stackTraceRequest({ threadId })).body.stackFrames[0];
  const value = async (expression, at = frame) => (await client.evaluateRequest({ expression, frameId: at.id })).body.result;
  const variables = async (request) =>
    Object.fromEntries((await client.variablesRequest(request)).body.variables.map((it) => [it.name, it]));
  async function stop(request, reason, line) {
    const [{ body }] = await Promise.all([client.waitForEvent("stopped"), request]);
    [threadId, frame] = [body.threadId, await top(body.threadId)];
    assert.deepEqual([body.reason, frame.line], [reason, line]);
  }

  const [{ body: abilities }] = await Promise.all([client.initializeRequest(), client.waitForEvent("initialized")]);
  assert(abilities.supportsStepBack && abilities.supportsDataBreakpoints);
  await client.launchRequest(configuration);
  const breakpoints = [{ line: 14, condition: "i == 127" }, { line: 999 }];
  const set = await client.setBreakpointsRequest({ source: { path: "/elsewhere/examples/slopes.cl" }, breakpoints });
  assert.deepEqual(set.body.breakpoints.map((it) => it.verified), [true, false]);
  await stop(client.configurationDoneRequest(), "breakpoint", 14);

  const { threads } = (await client.threadsRequest()).body;
  assert.deepEqual([threads.length, threads.find((it) => it.id === threadId).name], [32, "work-item 127"]);
  assert.equal(await value("i", await top(threads[0].id)), "96");
  const source = await client.sourceRequest({ sourceReference: frame.source.sourceReference });
  assert(source.body.content.includes("tile[64] = heights[i + 63];"));
  const { i, tile } = await variables((await client.scopesRequest({ frameId: frame.id })).body.scopes[0]);
  assert.deepEqual([i.value, i.type, tile.indexedVariables], ["127", "int", 65]);
  const { variablesReference } = tile;
  const tail = await variables({ variablesReference, start: 63, count: 2 });
  assert.deepEqual(Object.values(tail).map((it) => `${it.evaluateName} ${it.value}`), ["tile[63] 16129", "tile[64] 16129"]);
  await assert.rejects(value("nothing"), /there is no `nothing` here/);

  const { dataId } = (await client.dataBreakpointInfoRequest({ variablesReference, name: "[64]" })).body;
  assert((await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] })).body.breakpoints[0].verified);
  await stop(client.stepBackRequest({ threadId }), "step", 13);
  await stop(client.reverseContinueRequest({ threadId }), "data breakpoint", 12);
  assert.deepEqual([await value("i"), await value("tile[64]")], ["64", "0"]);
  assert.match(output, /is about to be written by work-item 64/);
  await client.setDataBreakpointsRequest({ breakpoints: [] });
  await stop(client.nextRequest({ threadId }), "step", 13);
  assert.equal(await value("tile[64]"), "16129");

  await stop(client.evaluateRequest({ expression: "thread 200", frameId: frame.id, context: "repl" }), "goto", 13);
  assert.equal(await value("l"), "8");
  await stop(client.continueRequest({ threadId }), "end", 0);
  assert.equal(await value("slopes[254]@2"), "{509, 0}");
  await stop(client.reverseContinueRequest({ threadId }), "breakpoint", 14);
  const [[status]] = await Promise.all([once(adapter, "exit"), client.disconnectRequest()]);
  assert.equal(status, 0);
  console.log("debugged");
}

main().then(() => process.exit(0));
