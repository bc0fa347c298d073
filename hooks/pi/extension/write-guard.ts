// Keeps a `write` from erasing a change that the model has not seen. It works from the session and the disk alone.
import type { ExtensionContext, ToolCallEvent, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import type { Conversation } from "./conversation.ts";
import type { Baseline } from "./session-view.ts";
import { CLOCK_SLACK_MS, type FileState, hashOf, LARGEST_SNAPSHOT, readState, Snapshots } from "./snapshots.ts";
import { safeLine } from "./text.ts";

const ADVICE = "Keep what should stay, and write again or use edit. This is not blocked twice for the same change.";

type Edit = { oldText: string; newText: string };

/** Undefined unless each edit matches exactly once. */
function withEdits(content: Buffer, edits: Edit[]): Buffer | undefined {
  const text = content.toString();
  if (text.includes("\r") || !Buffer.from(text).equals(content)) return undefined;
  const places = edits.map((edit) => ({ ...edit, at: text.indexOf(edit.oldText) })).sort((a, b) => b.at - a.at);
  if (places.some(({ at, oldText }) => at < 0 || at !== text.lastIndexOf(oldText))) return undefined;
  let result = text;
  for (const { at, oldText, newText } of places) {
    result = result.slice(0, at) + newText + result.slice(at + oldText.length);
  }
  return result.includes("\r") ? undefined : Buffer.from(result);
}

function textOf(event: ToolResultEvent): string {
  return event.content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}

export function isWholeRead(event: ToolResultEvent): boolean {
  const truncated = (event.details as { truncation?: object } | undefined)?.truncation;
  const stopsEarly = event.input.limit !== undefined && textOf(event).endsWith(" to continue.]");
  return !(truncated || stopsEarly || Number(event.input.offset ?? 1) > 1);
}

export class WriteGuard {
  snapshots: Snapshots;
  private talk: Conversation;
  /** Diffs and files that the model will see with this turn's results. A sibling write has not seen them. */
  private shown = new Map<string, FileState>();
  /** Sibling edits of one file all start from the same content, though the first has moved the baseline on. */
  private editedFrom = new Map<string, string>();

  /** Whole reads that another tool made. The model has seen them only if that tool passes them on. */
  private nestedReads = new Map<string, FileState>();
  /** Where calls run one after another, a write in the same response was made without the read's result. */
  private beforeRead = new Map<string, Baseline | undefined>();

  constructor(talk: Conversation) {
    this.talk = talk;
    this.snapshots = new Snapshots(() => talk.daemon.paths?.snapshots);
  }

  private advance(path: string, state: Pick<FileState, "hash" | "content">, partial?: Baseline["partial"]): void {
    if (state.content && state.hash !== this.talk.view.baselines.get(path)?.hash) {
      this.snapshots.keep(state.hash, state.content);
    }
    this.talk.setBaseline(path, { hash: state.hash, partial });
  }

  private lastSeen(path: string): Baseline | undefined {
    return (this.beforeRead.has(path) ? this.beforeRead : this.talk.view.baselines).get(path);
  }

  /** By its time alone: written during the conversation, while none of its commands ran. */
  private looksChangedFromOutside(file: FileState): boolean {
    const { startedAt } = this.talk.view;
    const inCommand = this.talk.commandRanAt(file.modified);
    return startedAt !== undefined && file.modified >= startedAt && file.modified <= Date.now() && !inCommand;
  }

  /** Returns the reason to block, if there is one. */
  async check(ctx: ExtensionContext, path: string, event: ToolCallEvent): Promise<string | undefined> {
    const { path: named, content } = event.input as { path: string; content: string };
    const file = readState(path);
    if (!file || file.content?.equals(Buffer.from(content))) return undefined;
    // A script that reads, changes and writes a file erases nothing.
    if (event.parentToolCallId && this.nestedReads.get(path)?.hash === file.hash) return undefined;
    const baseline = this.lastSeen(path);
    const changed = baseline !== undefined && baseline.hash !== file.hash;
    if (!changed) {
      if (baseline && !baseline.partial) return undefined;
      const outside = (await this.talk.sync(ctx, "before_tools", path))?.outside;
      if (!(outside ?? baseline?.partial?.suspect ?? this.looksChangedFromOutside(file))) return undefined;
    }
    this.shown.set(path, file);
    const what = changed
      ? "has changed since you last saw it"
      : "was changed during this conversation while none of your tools ran, and you have not read it";
    const opening = `Not written: ${safeLine(named)} ${what}.`;
    if (!file.content || file.content.includes(0))
      return `${opening} It is too large or not text, so no diff is shown.`;
    const { cappedDiff } = await import("./capped-diff.ts");
    const before = changed ? this.snapshots.get(baseline.hash) : undefined;
    const diff = before
      ? `The change:\n${cappedDiff(before.toString(), file.content.toString())}`
      : `Your write would do this to it:\n${cappedDiff(file.content.toString(), content)}`;
    return `${opening} ${diff}\n${ADVICE}`;
  }

  reportShown(): void {
    for (const [path, file] of this.shown) this.talk.toolFinished({ kind: "read", path, signature: file.signature });
  }

  turnEnded(): void {
    for (const [path, file] of this.shown) this.advance(path, file);
    this.shown.clear();
    this.nestedReads.clear();
    this.beforeRead.clear();
    this.editedFrom.clear();
  }

  afterRead(path: string, file: FileState, event: ToolResultEvent, started: number): void {
    const text = textOf(event);
    const whole = isWholeRead(event);
    const steady = file.modified < started - CLOCK_SLACK_MS || file.content?.toString() === text;
    if (!whole || event.parentToolCallId) {
      if (whole && steady) this.nestedReads.set(path, file);
      if (!this.talk.view.baselines.has(path))
        this.advance(path, file, { suspect: this.looksChangedFromOutside(file) });
      return;
    }
    const before = this.lastSeen(path);
    if (steady) this.advance(path, file);
    // It changed during the read, so only the result says what the model saw.
    else this.afterWrite(path, text);
    this.beforeRead.set(path, before);
  }

  /** A tool that calls others has answered the model. */
  afterOuterCall(event: ToolResultEvent): void {
    const output = this.nestedReads.size ? textOf(event) : "";
    for (const [path, file] of this.nestedReads) {
      const text = file.content?.toString().trim();
      if (text && [text, JSON.stringify(text).slice(1, -1)].some((form) => output.includes(form))) {
        this.shown.set(path, file);
      }
    }
  }

  afterWrite(path: string, text: string): void {
    this.nestedReads.delete(path);
    this.beforeRead.delete(path);
    this.shown.delete(path);
    const content = Buffer.from(text);
    const state = content.length > LARGEST_SNAPSHOT ? readState(path) : { hash: hashOf(content), content };
    if (state) this.advance(path, state);
  }

  /** The baseline takes the model's own edit, and nobody else's change. */
  afterEdit(path: string, before: FileState, after: FileState, edits: Edit[] | undefined): void {
    this.nestedReads.delete(path);
    const known = this.talk.view.baselines.get(path);
    const baseline = known ?? { hash: before.hash, partial: { suspect: this.looksChangedFromOutside(before) } };
    const inStep = baseline.hash === before.hash;
    if (inStep) this.editedFrom.set(path, before.hash);
    const seen = inStep ? before.content : this.snapshots.get(baseline.hash);
    const content = seen && edits && withEdits(seen, edits);
    if (content) this.advance(path, { hash: hashOf(content), content }, baseline.partial);
    else if (this.editedFrom.get(path) === before.hash) this.advance(path, after, baseline.partial);
  }
}
