// Loads the extension named by BENCH_EXTENSION and times each of its event handlers, inside real Pi.
// After each run, the milliseconds spent in each event are appended to the file BENCH_TIMES as one line of JSON.
import { appendFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

type Handler = (...values: unknown[]) => unknown;

export default async function timed(pi: ExtensionAPI) {
  let times: Record<string, number> = {};
  const on = (event: string, handler: Handler) =>
    (pi.on as Handler)(event, async (...values: unknown[]) => {
      const started = performance.now();
      const result = await handler(...values);
      const spent = performance.now() - started;
      times[event] = (times[event] ?? 0) + spent;
      return result;
    });
  await (await import(process.env.BENCH_EXTENSION as string)).default({ ...pi, on });
  pi.on("agent_settled", () => {
    appendFileSync(process.env.BENCH_TIMES as string, `${JSON.stringify(times)}\n`);
    times = {};
  });
}
