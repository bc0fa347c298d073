// Written by `pi-lookout setup`; `pi-lookout uninstall` removes it.
// Pi exits when an extension fails to load, so a package that has moved or gone is only reported.
const installation = INSTALLATION;

export default async function loadLookout(pi) {
  try {
    const extension = await import(installation.extension);
    await extension.default(pi, installation);
  } catch (error) {
    const cause = String(error?.message ?? error).split("\n")[0];
    pi.on("session_start", (_event, ctx) => {
      // The Pi package may have taken over.
      const call = { answered: false };
      pi.events.emit("pi-lookout:roll-call", call);
      if (call.answered) return;
      ctx.ui.notify(
        `pi-lookout is off: ${cause}. Run \`pi-lookout setup\` again, or, if you have removed it, delete ${installation.loader}`,
        "warning",
      );
    });
  }
}
