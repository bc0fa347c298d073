// Shows in Pi what `pi-lookout materia` does. cli/materia_fronts.py is the other end, and has made all text safe.
import { setTimeout as pause } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext, UsageRecord } from "@earendil-works/pi-coding-agent";
import { type EngineExit, runEngine } from "./engine.ts";
import type { Lookout } from "./lookout.ts";

type Level = "info" | "warning" | "error";
type Words = Record<"running" | "cancelling" | "asking" | "leaveQuestion" | "leaveDetail", string>;
type Progress = { type: "progress"; lines: string[]; words: Words };
type Question =
  | { type: "confirm"; question: string; detail: string }
  | { type: "select"; question: string; choices: string[] }
  | { type: "input"; question: string };
type MateriaEvent =
  | { type: "message" | "result"; text: string; level: Level }
  | { type: "account"; text: string; prompt: string }
  | { type: "usage"; record: UsageRecord }
  | Progress
  | Question;

const WIDGET = "materia";
const EDITOR_POLL_MS = 200;

class View {
  private readonly cancellation = new AbortController();
  readonly signal = this.cancellation.signal;
  private hasResult = false;
  private hasQuestion = false;
  private progress: Progress | undefined;
  private readonly pi: ExtensionAPI;
  private readonly ctx: ExtensionContext;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.pi = pi;
    this.ctx = ctx;
  }

  handle(event: MateriaEvent, answer: (value: unknown) => void): void {
    switch (event.type) {
      case "usage":
        this.pi.appendUsage(event.record);
        break;
      case "account":
        // Unlike "nextTurn", this is written to the session, and unlike steering it costs no request.
        this.pi.sendMessage(
          {
            customType: "materia-account",
            content: event.text,
            display: false,
            details: { timelinePrompt: event.prompt },
          },
          { triggerTurn: false },
        );
        break;
      case "progress":
        this.progress = event;
        this.draw();
        break;
      case "message":
        this.show(event.text, event.level);
        break;
      case "result":
        this.hasResult = true;
        this.removeWidget();
        this.show(event.text, event.level);
        break;
      default:
        this.ask(event).then(answer, () => this.cancellation.abort());
    }
  }

  cancel(): void {
    this.cancellation.abort();
    this.draw();
  }

  /** Whether the person wants the cast to end with this session. */
  async mayLeave(): Promise<boolean> {
    if (!this.progress || this.signal.aborted || this.ctx.mode !== "tui") return true;
    return this.ctx.ui.confirm(this.progress.words.leaveQuestion, this.progress.words.leaveDetail);
  }

  close({ status, problem }: EngineExit): void {
    if (status !== 0 && !this.ctx.hasUI) process.exitCode = 1;
    this.removeWidget();
    this.cancellation.abort(); // Closes a dialog that a killed engine left open.
    if (!this.hasResult) this.show(problem, status === 0 ? "info" : "error");
  }

  private show(text: string, level: Level): void {
    if (!this.ctx.hasUI) process.stderr.write(`${text}\n`);
    // The terminal UI replaces an info notification with the next. An entry stays, and the model does not see it.
    else if (this.ctx.mode === "tui" && level === "info") this.pi.appendEntry("materia", { text });
    else this.ctx.ui.notify(text, level);
  }

  private removeWidget(): void {
    if (this.progress) this.ctx.ui.setWidget(WIDGET, undefined);
    this.progress = undefined;
  }

  private draw(): void {
    if (!this.progress) return;
    const { lines, words } = this.progress;
    const hint = this.signal.aborted ? words.cancelling : this.hasQuestion ? words.asking : words.running;
    this.ctx.ui.setWidget(WIDGET, [...lines, hint]);
  }

  private async ask(event: Question): Promise<unknown> {
    const { ui } = this.ctx;
    const options = { signal: this.signal };
    // A dialog takes the keyboard, and the Enter that was meant for a prompt would say yes.
    while (this.ctx.mode === "tui" && ui.getEditorText().trim()) {
      this.hasQuestion = true;
      this.draw();
      await pause(EDITOR_POLL_MS, undefined, options);
    }
    this.hasQuestion = false;
    if (this.progress) ui.setWidget(WIDGET, undefined); // A small terminal needs its room for the question.
    try {
      if (event.type === "confirm") return await ui.confirm(event.question, event.detail, options);
      if (event.type === "select") return await ui.select(event.question, event.choices, options);
      return await ui.input(event.question, undefined, options);
    } finally {
      this.draw();
    }
  }
}

export async function runMateria(
  pi: ExtensionAPI,
  lookout: Lookout,
  ctx: ExtensionContext,
  text: string,
  running: Set<{ cancel(): void }>,
): Promise<void> {
  if (text.trim() === "cancel" && running.size) {
    for (const view of running) view.cancel();
    return;
  }
  const view = new View(pi, ctx);
  const approved = process.argv.some((flag) => flag === "--approve" || flag === "-a");
  const inTerminal = ctx.mode === "tui";
  const request = { text, config: pi.getFlag("materia-config"), approved, in_terminal: inTerminal };
  const beforeLeaving = async () => ({ cancel: !(await view.mayLeave()) });
  const subscriptions = [
    pi.on("session_before_switch", beforeLeaving),
    pi.on("session_before_fork", beforeLeaving),
    // Pi waits for this, so the cast saves its state, and its last tokens reach the session that it began in.
    pi.on("session_shutdown", () => {
      view.cancel();
      return finished;
    }),
  ];
  running.add(view);
  const finished = runEngine<MateriaEvent>(lookout, ctx, {
    args: ["materia", "--from-pi"],
    request,
    onEvent: (event, answer) => view.handle(event, answer),
    signal: view.signal,
  })
    .then((exit) => {
      running.delete(view);
      for (const unsubscribe of subscriptions) unsubscribe();
      view.close(exit);
    })
    // A session that has been replaced throws at every use, and a rejection that nobody awaits would end Pi.
    .catch(() => {});
  // The terminal holds typed prompts back behind a pending command. Scripts and RPC clients wait for the cast's end.
  if (!inTerminal) await finished;
}
