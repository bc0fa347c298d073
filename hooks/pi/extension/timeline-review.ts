// A text that scrolls, such as a coloured diff, above a row of choices.
import type { ExtensionContext, Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { matchesKey, truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";

const COLOURS = {
  plain: "text",
  heading: "accent",
  muted: "muted",
  warning: "warning",
  added: "toolDiffAdded",
  removed: "toolDiffRemoved",
  hunk: "toolDiffContext",
} as const satisfies Record<string, ThemeColor>;

/** Python has made its text safe to show. */
export type Line = [text: string, style: keyof typeof COLOURS];

export interface Review {
  lines: Line[];
  diff: Line[];
  choices: string[];
}

// Our borders, choices and hint, and Pi's footer.
const ROWS_AROUND = 10;
const FEWEST_ROWS = 5;

export function paint(theme: Theme, [text, style]: Line): string {
  return theme.fg(COLOURS[style], text.replaceAll("\t", "    "));
}

function clamp(value: number, most: number): number {
  return Math.max(0, Math.min(value, most));
}

export function reviewInTerminal(ctx: ExtensionContext, { lines, diff, choices }: Review): Promise<string | undefined> {
  return ctx.ui.custom<string | undefined>(
    (tui, theme, keys, done) => {
      let top = 0;
      let chosen = 0;
      let wrapped: { width: number; rows: string[] } | undefined;
      const height = () => Math.max(tui.terminal.rows - ROWS_AROUND, FEWEST_ROWS);

      function rowsAt(width: number): string[] {
        if (wrapped?.width !== width) {
          const rows = [...lines, ...diff].flatMap((line) => wrapTextWithAnsi(paint(theme, line), width));
          wrapped = { width, rows };
        }
        return wrapped.rows;
      }

      function button(choice: string, index: number): string {
        return index === chosen ? theme.fg("accent", theme.bold(`→ ${choice}`)) : theme.fg("text", `  ${choice}`);
      }

      return {
        capturesViewportInput: true,
        render(width: number): string[] {
          const inner = Math.max(width - 2, 1);
          const rows = rowsAt(inner);
          top = clamp(top, rows.length - height());
          const shown = rows.slice(top, top + height());
          const scrolling = rows.length > shown.length ? `↑↓ scroll (${top + shown.length}/${rows.length})  ` : "";
          const buttons = wrapTextWithAnsi(choices.map(button).join("  "), inner);
          const hint = theme.fg("muted", `${scrolling}←→ choose  enter select  esc cancel`);
          const border = theme.fg("border", "─".repeat(width));
          const body = [...shown, "", ...buttons, hint].map((row) => truncateToWidth(` ${row}`, width));
          return [border, ...body, border];
        },
        handleInput(data: string): void {
          if (keys.matches(data, "tui.select.confirm")) done(choices[chosen]);
          else if (keys.matches(data, "tui.select.cancel")) done(undefined);
          else if (keys.matches(data, "tui.select.up")) top--;
          else if (keys.matches(data, "tui.select.down")) top++;
          else if (keys.matches(data, "tui.select.pageUp")) top -= height();
          else if (keys.matches(data, "tui.select.pageDown") || matchesKey(data, "space")) top += height();
          else if (matchesKey(data, "left")) chosen = clamp(chosen - 1, choices.length - 1);
          else if (matchesKey(data, "right") || matchesKey(data, "tab")) chosen = (chosen + 1) % choices.length;
          tui.requestRender();
        },
        invalidate(): void {
          wrapped = undefined;
        },
      };
    },
    { blocked: { kind: "question", message: lines[0]?.[0] ?? "" } },
  );
}
