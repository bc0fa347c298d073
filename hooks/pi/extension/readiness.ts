// Until there is a Python to ask, a Pi with a person at it goes on without us. Any other waits.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Conversation } from "./conversation.ts";
import type { Environment, Installation } from "./lookout.ts";

export async function isUsable(environment: Environment, ctx: ExtensionContext): Promise<boolean> {
  if (!environment.installation) await (ctx.hasUI ? environment.renewal : environment.prepare(ctx));
  return environment.installation !== undefined;
}

/** For what is set up before the environment is ready, and used only afterwards. */
export function onceReady(environment: Environment): Installation {
  function ready(): Installation {
    if (!environment.installation) throw new Error(environment.obstacle);
    return environment.installation;
  }
  return {
    get command() {
      return ready().command;
    },
    get socket() {
      return ready().socket;
    },
    get pathVariables() {
      return ready().pathVariables;
    },
  };
}

/** It begins at a prompt, since only then can the system prompt say what the notes are. */
export class LateConversation extends Conversation {
  private environment: Environment;
  private begun = false;

  constructor(environment: Environment, ctx: ExtensionContext, reloaded: boolean) {
    super(onceReady(environment), ctx, reloaded);
    this.environment = environment;
  }

  override async sync(...[ctx, phase, facts]: Parameters<Conversation["sync"]>): ReturnType<Conversation["sync"]> {
    this.begun ||= phase === "prompt" && (await isUsable(this.environment, ctx));
    return this.begun ? super.sync(ctx, phase, facts) : undefined;
  }
}

/** Each of our commands needs Python, and says so if there is none yet. */
export function withWaitingCommands(pi: ExtensionAPI, environment: Environment): ExtensionAPI {
  return {
    ...pi,
    registerCommand: (name, command) =>
      pi.registerCommand(name, {
        ...command,
        async handler(text, ctx) {
          if (await isUsable(environment, ctx)) await command.handler(text, ctx);
          else ctx.ui.notify(environment.obstacle, "warning");
        },
      }),
  };
}
