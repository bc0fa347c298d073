// The slash commands. Loaded when one is first used.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Conversation } from "./conversation.ts";
import type { Feature, Lookout } from "./lookout.ts";
import { clockNote, machineNotes } from "./notes.ts";
import { type State, VERSION } from "./protocol.ts";
import { configuredSources, REPLACED } from "./replaced.ts";
import { ENTRY_TYPE } from "./session-view.ts";
import { safeLine, safeText } from "./text.ts";

function replacedExtensions(pi: ExtensionAPI, ctx: ExtensionContext, since: number): string[] {
  const sources = [...pi.getCommands(), ...pi.getAllTools()].map((item) => item.sourceInfo?.path);
  const traces = JSON.stringify([configuredSources(pi.getSettings()), sources]);
  const otherClock = ctx.sessionManager.getBranch().some((entry) => {
    const other = entry.type === "custom_message" && entry.customType !== ENTRY_TYPE;
    return other && Date.parse(entry.timestamp) > since && `${entry.content}`.includes("<pi-note>\nCurrent Time:");
  });
  return REPLACED.filter((name) => traces.includes(name) || (name === "pi-plate" && otherClock));
}

function describeRules({ rules, triggers }: State): string[] {
  return [
    `${rules.count || "No"} ${rules.count === 1 ? "rule" : "rules"} from ${safeLine(rules.file)}`,
    ...triggers.map((rule) => `${safeLine(rule.glob)} matches ${rule.count} of the uncommitted files`),
  ];
}

/** Pi wraps a notification with no hanging indent, so blank lines and colour set the sections apart. */
function section(ctx: ExtensionContext, title: string, lines: string[]): string {
  if (ctx.mode !== "tui") return [title, ...lines].join("\n");
  const { theme } = ctx.ui;
  const heading = title.replace(/^(.*?)(:.*)/, (_, name, rest) => theme.fg("accent", name) + theme.fg("muted", rest));
  return [heading, ...lines.map((line) => theme.fg("text", line))].join("\n");
}

export async function showLookout(pi: ExtensionAPI, ctx: ExtensionContext, lookout: Lookout, talk: Conversation) {
  await talk.daemon.sync();
  const { state, source, failure, stateFile } = talk.daemon;
  const sections: [Feature, string, string[]?][] = [
    [
      "environment",
      "Machine and shell: in the system prompt",
      machineNotes(pi, ctx.cwd, pi.getActiveTools().includes("bash")),
    ],
    ["clock", "Clock: with each of your messages", [clockNote()]],
    ["git", "Git: before a request, when it has changed", [state?.notes.git ?? "(none)"]],
    ["file_talk", "Animate files: before a request, when the list has changed", [state?.notes.animate ?? "(none)"]],
    ["reminders", "Reminder rules: once, when the agent changes a matching file", state ? describeRules(state) : []],
    ["history", "HEAD moves: after a switch, commit, reset or rebase not known as the agent's"],
    ["outside_changes", "Changed files: when they changed while none of the agent's tools ran"],
    ["write_guard", "Write guard: when a write would erase a change that the model has not seen"],
    ["commit_guard", "Commit guard: with git hooks, when the agent commits after an unseen switch"],
  ];
  const health = {
    daemon: `the daemon answers.\nState file: ${safeLine(stateFile ?? "")}`,
    direct: `git is asked directly, which is slower (${safeLine(failure ?? "")}). Run \`pi-lookout doctor\`.`,
    none: `no notes can be had (${safeLine(failure ?? "")}). Run \`pi-lookout doctor\`.`,
  };
  const lines = [section(ctx, `pi-lookout ${VERSION}: ${health[source ?? "none"]}`, []), ""];
  for (const [feature, title, texts] of sections) {
    const on = state ? !state.features_off.includes(feature) : lookout.enabled(feature);
    lines.push(on ? section(ctx, title, texts ?? []) : section(ctx, `${title} (turned off)`, []));
    if (texts) lines.push("");
  }
  const warnings = [
    ...(state?.problems ?? []),
    ...(state?.repos ?? []).flatMap((repo) => (repo.error ? [safeText(`${repo.root}: ${repo.error}`)] : [])),
    ...replacedExtensions(pi, ctx, performance.timeOrigin).map(
      (name) =>
        `${name} is loaded too, and pi-lookout replaces it. Remove it with \`pi remove\`, or its work is done twice.`,
    ),
  ];
  ctx.ui.notify(lines.join("\n"), "info");
  if (warnings.length) ctx.ui.notify(warnings.join("\n"), "warning");
}

export async function askToEditRules(pi: ExtensionAPI, ctx: ExtensionContext, talk: Conversation, request: string) {
  await talk.daemon.sync();
  const file = talk.daemon.state?.rules.file;
  if (!file) return ctx.ui.notify("pi-lookout cannot find the rules file. Run `pi-lookout doctor`.", "error");
  const message = [
    `Help me edit my file-change reminder rules, in ${safeLine(file)}.`,
    'The file is a JSON array of rules such as {"glob": "src/**/*.ts", "reminder": "Run the tests"}. When you change ' +
      "a file that a glob matches, you are given that rule's reminder.",
    'A rule may also have "until": "<command>", which keeps it open until you have run that command, and ' +
      '"on": "any", which makes it fire for changes made by others too.',
    "Globs have picomatch's syntax (*, **, ?, [abc], {a,b}, a leading ! to negate) and match dotfiles. A relative " +
      "glob is matched against the path from the project folder, an absolute one against the absolute path.",
    "Read the file first, or create it if it is missing. Keep every rule that I do not ask you to change.",
    request.trim() ? `My request: ${request.trim()}` : "Tell me what the rules are now, and ask what I want to change.",
  ];
  pi.sendUserMessage(message.join("\n\n"), ctx.isIdle() ? undefined : { deliverAs: "followUp" });
}
