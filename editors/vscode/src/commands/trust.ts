import type { Ramet } from "../ramet";
import { cancel } from "../ui/inputs";
import { confirm, notify } from "../ui/messages";

/** Shows what `.ramet.toml` would run and, if the user agrees, approves exactly that content. */
export async function approveSettings({ server }: Ramet, repo: string | undefined): Promise<void> {
  const { untrusted, digest, repoFile = ".ramet.toml" } = await server.request("config/get", { repo });
  if (untrusted.length === 0) {
    void notify("Information", "Nothing in this project's .ramet.toml waits for approval.");
    return;
  }
  const detail = [`${repoFile} asks for this:`, ...untrusted, "Its commands would run as you."].join("\n\n");
  if (!(await confirm("Trust this project's ramet settings?", detail, "Trust"))) cancel();
  await server.request("project/trust", { repo, digest });
}
