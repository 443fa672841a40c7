import * as vscode from "vscode";
import type { Ramet } from "../ramet";
import { button, cancel, choice, pickOne, show } from "../ui/inputs";

type Frame = Partial<Pick<vscode.InputBox, "title" | "step" | "totalSteps" | "placeholder" | "value">>;

/** Asks for a prompt: typed in one line, written in an editor, or taken from the library. It may be empty. */
export async function askPrompt(ramet: Ramet, frame: Frame): Promise<string> {
  const write = (text: string): Promise<string> => ramet.drafts.edit("Use This Prompt", text, "markdown");
  if (frame.value?.includes("\n")) return write(frame.value);

  const [fromLibrary, inEditor] = [button("library", "Choose From the Library"), button("edit", "Write in an Editor")];
  const box = Object.assign(vscode.window.createInputBox(), frame, { buttons: [fromLibrary, inEditor] });
  const pressed = await show(box);
  if (pressed === inEditor) return write(box.value);
  if (pressed === fromLibrary) return askPrompt(ramet, { ...frame, value: await pickFromLibrary(ramet) });
  return box.value.trim();
}

/** The purpose under which a prompt for a running agent is kept. */
export const AGENT_PROMPT = "prompt";

/** The same, where an empty prompt means that the user has changed their mind. */
export async function requirePrompt(ramet: Ramet, title: string): Promise<string> {
  return (
    (await askPrompt(ramet, { title, placeholder: "Prompt", value: ramet.unsent.take(AGENT_PROMPT) ?? "" })) || cancel()
  );
}

export async function pickFromLibrary({ server }: Ramet): Promise<string> {
  const { prompts } = await server.request("prompt/list", {});
  const choices = prompts
    .filter(({ enabled }) => enabled)
    .map(({ title, text }) => choice(text, { label: title, detail: text }));
  return pickOne("Prompt", choices, "Every prompt in the library is disabled.");
}
