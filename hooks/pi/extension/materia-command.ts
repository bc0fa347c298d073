// Shows in Pi what `pi-lookout materia` does. cli/materia_fronts.py is the other end.
import type { ExtensionAPI, ExtensionContext, UsageRecord } from "@earendil-works/pi-coding-agent";
import { runEngine } from "./engine.ts";
import type { Lookout } from "./lookout.ts";

type Level = "info" | "warning" | "error";
type MateriaEvent =
  | { type: "message" | "result"; text: string; level: Level }
  | { type: "progress"; status: string; activity: string }
  | { type: "usage"; record: UsageRecord }
  | { type: "confirm"; question: string; detail: string };

const WIDGET = "materia";

/** The bare key, or its press as the kitty keyboard protocol reports it. */
function isEscape(input: string): boolean {
  return input.startsWith("\x1b") && /^(\[27(;\d+(:1)?)?u)?$/.test(input.slice(1));
}

function show(ctx: ExtensionContext, text: string, level: Level): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else process.stderr.write(`${text}\n`);
}

class View {
  readonly cancellation = new AbortController();
  hasResult = false;
  private isAsking = false;
  private shown: string[] = [];
  private stopListening: (() => void) | undefined;
  private readonly pi: ExtensionAPI;
  private readonly ctx: ExtensionContext;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.pi = pi;
    this.ctx = ctx;
  }

  handle(event: MateriaEvent, answer: (value: boolean) => void): void {
    if (event.type === "usage") this.pi.appendUsage(event.record);
    else if (event.type === "progress") this.showProgress(event.status, event.activity);
    else if (event.type === "confirm") this.ask(event.question, event.detail).then(answer, () => answer(false));
    else {
      this.hasResult ||= event.type === "result";
      // The terminal UI replaces an info notification with the next, so each repeats those before it.
      this.shown = event.level === "info" && this.ctx.mode === "tui" ? [...this.shown, event.text] : [];
      show(this.ctx, this.shown.join("\n") || event.text, event.level);
    }
  }

  private showProgress(status: string, activity: string): void {
    this.stopListening ??= this.ctx.ui.onTerminalInput((input) => {
      // In a dialog, Esc answers the dialog.
      if (this.isAsking || !isEscape(input)) return undefined;
      this.cancellation.abort();
      return { consume: true };
    });
    const hint = this.ctx.mode === "tui" ? "Esc cancels" : "/materia cancel stops it";
    this.ctx.ui.setWidget(WIDGET, [`materia: ${status}`, activity ? `${activity} (${hint})` : hint]);
  }

  private async ask(question: string, detail: string): Promise<boolean> {
    this.isAsking = true;
    // Its hint is wrong while Esc answers the dialog. The next progress event brings it back.
    this.ctx.ui.setWidget(WIDGET, undefined);
    try {
      return await this.ctx.ui.confirm(question, detail, { signal: this.cancellation.signal });
    } finally {
      this.isAsking = false;
    }
  }

  close(): void {
    if (!this.stopListening) return;
    this.stopListening();
    this.ctx.ui.setWidget(WIDGET, undefined);
  }
}

export async function runMateria(
  pi: ExtensionAPI,
  lookout: Lookout,
  ctx: ExtensionContext,
  text: string,
  running: Set<AbortController>,
): Promise<void> {
  if (text.trim() === "cancel") {
    if (!running.size) show(ctx, "No cast is running in this Pi.", "info");
    for (const cancellation of running) cancellation.abort();
    return;
  }
  const view = new View(pi, ctx);
  const approved = process.argv.some((flag) => flag === "--approve" || flag === "-a");
  running.add(view.cancellation);
  const finished = runEngine<MateriaEvent>(lookout, ctx, {
    args: ["materia", "--from-pi"],
    request: { text, config: pi.getFlag("materia-config"), approved },
    onEvent: (event, answer) => view.handle(event, answer),
    signal: view.cancellation.signal,
  }).then((exit) => {
    running.delete(view.cancellation);
    view.close();
    if (!view.hasResult) show(ctx, exit.problem, exit.status === 0 ? "info" : "error");
  });
  // Pi waits for this, so the cast saves its state, and its last tokens reach the session that it began in.
  const unsubscribe = pi.on("session_shutdown", () => {
    view.cancellation.abort();
    return finished;
  });
  await finished.finally(unsubscribe);
}
