import type { Written } from "../model/unsent";
import type { Prompt } from "../protocol";
import type { Ramet } from "../ramet";
import { icon } from "../ui/icons";
import { askLine, choice, pickOne } from "../ui/inputs";
import { confirm } from "../ui/messages";
import { phrases } from "../ui/text";
import { attempt } from "./refusals";

/** Shows the library again after each change, until the user leaves it. */
export async function editLibrary(ramet: Ramet): Promise<void> {
  for (;;) {
    const { prompts } = await ramet.server.request("prompt/list", {});
    const choices = prompts.map((prompt) =>
      choice(() => change(ramet, prompt, prompts), {
        label: prompt.title,
        description: phrases(prompt.builtIn && "built in", prompt.edited && "edited", !prompt.enabled && "disabled"),
        detail: prompt.text,
      }),
    );
    const adding = choice(() => add(ramet), { label: "New Prompt…", iconPath: icon("add") });
    const act = await pickOne("Prompt library", [adding, ...choices]);
    await act();
  }
}

async function add(ramet: Ramet): Promise<void> {
  const title = await askLine({ title: "New Prompt", placeHolder: "Title" });
  const written = await write(ramet, "new library prompt", "");
  await attempt(ramet, "prompt/add", { title, text: written.text }, { title: "Saving the prompt", written });
}

async function edit(ramet: Ramet, { id, text }: Prompt): Promise<void> {
  const written = await write(ramet, `library prompt ${id}`, text);
  await attempt(ramet, "prompt/update", { id, text: written.text }, { title: "Saving the prompt", written });
}

async function write({ drafts, unsent }: Ramet, purpose: string, text: string): Promise<Written> {
  return { purpose, text: await drafts.edit("Save Prompt", unsent.take(purpose) ?? text, "markdown") };
}

async function change(ramet: Ramet, prompt: Prompt, all: readonly Prompt[]): Promise<void> {
  const { server } = ramet;
  const { id, title, text, enabled, builtIn, edited } = prompt;
  const index = all.indexOf(prompt);
  const others = all.map((other) => other.id).toSpliced(index, 1);
  const moveTo = (place: number) => () => server.request("prompt/reorder", { ids: others.toSpliced(place, 0, id) });
  const actions: Record<string, (() => Promise<unknown>) | false> = {
    Edit: () => edit(ramet, prompt),
    Rename: async () =>
      server.request("prompt/update", { id, title: await askLine({ title: "Rename Prompt", value: title }) }),
    Duplicate: () => server.request("prompt/clone", { id }),
    "Move Up": index > 0 && moveTo(index - 1),
    "Move Down": index < others.length && moveTo(index + 1),
    [enabled ? "Disable" : "Enable"]: () => server.request("prompt/update", { id, enabled: !enabled }),
    Reset:
      edited &&
      (async () =>
        (await confirm(`Drop your edits of "${title}"?`, text, "Reset")) && server.request("prompt/reset", { id })),
    Delete:
      !builtIn &&
      (async () => (await confirm(`Delete "${title}"?`, text, "Delete")) && server.request("prompt/remove", { id })),
  };
  const choices = Object.entries(actions).flatMap(([label, act]) => (act ? [choice(act, { label })] : []));
  const act = await pickOne(title, choices);
  await act();
}
