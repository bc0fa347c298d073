// Loaded into every child Pi by pi.py. It adds the instructions, reports usage, waits for leave before each
// request, and ends this Pi when the runner has gone.
// As a .js file, Node would load it itself, and its import of Pi would load a second copy, for 0.6 s.
import { once } from "node:events";
import { connect } from "node:net";
import { type ExtensionAPI, type ExtensionContext, VERSION } from "@earendil-works/pi-coding-agent";

const GRACE_MS = 3000;

interface Greeting {
  instructions: string;
  tools: string[];
  apiKey: string | null;
}

function endGroup(): void {
  // Pi's own handler kills the running commands, which have process groups of their own.
  process.on("exit", () => process.kill(0, "SIGKILL"));
  setTimeout(() => process.kill(0, "SIGKILL"), GRACE_MS);
  if (!process.emit("SIGTERM")) process.exit(1);
}

async function connectToRunner() {
  const socket = connect(process.env.PI_LOOKOUT_RUNNER ?? "").setEncoding("utf8");
  await once(socket, "connect");
  const waiting: ((answer: never) => void)[] = [];
  let received = "";
  socket.on("data", (chunk: string) => {
    const lines = (received + chunk).split("\n");
    received = lines.pop() ?? "";
    for (const line of lines) waiting.shift()?.(JSON.parse(line) as never);
    if (!waiting.length) socket.unref();
  });
  socket.on("error", () => {}).on("close", endGroup);
  // A broken stdout can make Pi exit before the closed socket is seen.
  process.once("exit", (status) => status === 1 && process.emit("SIGTERM"));
  const tell = (event: object) => socket.write(`${JSON.stringify(event)}\n`);
  const ask = <Answer>(type: string, fields?: object) =>
    new Promise<Answer>((resolve) => {
      waiting.push(resolve);
      socket.ref();
      tell({ type, ...fields });
    });
  return { tell, ask };
}

/** Pi has no call that sets a key above the stored ones, so its --api-key is a stand-in that the provider swaps. */
function useApiKey(pi: ExtensionAPI, { model, modelRegistry }: ExtensionContext, key: string): void {
  const provider = model && modelRegistry.getProvider(model.provider);
  const method = provider?.auth.apiKey;
  if (!provider || !method) return;
  const resolve: typeof method.resolve = (input) => method.resolve({ ...input, credential: { type: "api_key", key } });
  pi.registerProvider({ ...provider, auth: { ...provider.auth, apiKey: { ...method, resolve } } });
}

export default async function childPi(pi: ExtensionAPI): Promise<void> {
  const runner = await connectToRunner();
  const { instructions, tools, apiKey } = await runner.ask<Greeting>("lookout_hello", { version: VERSION });
  const report = (usage: unknown, call?: unknown) =>
    void (usage && runner.tell({ type: "lookout_usage", usage, call }));
  const awaitLeave = async () => void (await runner.ask("lookout_request"));
  // The Runner of engine.ts.
  Reflect.set(globalThis, Symbol.for("pi-lookout.runner"), {
    report,
    mayRequest: () => runner.ask("lookout_tool_request"),
    ask: (question: object) => runner.ask("lookout_question", { question }),
  });

  if (apiKey) pi.on("session_start", (_event, ctx) => useApiKey(pi, ctx, apiKey));

  // Not --append-system-prompt, which displaces the user's APPEND_SYSTEM.md.
  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    const field = options.forceSystemPrompt === undefined ? "appendSystemPrompt" : "forceSystemPrompt";
    options[field] = [options[field], instructions].filter(Boolean).join("\n\n");
  });
  pi.on("message_end", ({ message }) => {
    const { usage, details } = message as { usage?: unknown; details?: { lookoutCall?: string } };
    report(usage, details?.lookoutCall);
  });
  pi.on("session_compact", (event) => report(event.compactionEntry.usage));
  pi.on("context", awaitLeave);
  pi.on("session_before_compact", awaitLeave);
  pi.on("tool_call", async ({ toolName, input }) => {
    if (!tools.includes(toolName)) return { block: true, reason: `${toolName} is not available in this role.` };
    if (toolName === "bash") runner.tell({ type: "lookout_command", command: String(input.command) });
  });
}
