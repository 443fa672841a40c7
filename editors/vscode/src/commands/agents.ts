import type { Agent } from "../protocol";
import type { Ramet } from "../ramet";
import { type Choice, choice, pickOne } from "../ui/inputs";

export function agentChoice({ name, command }: Agent): Choice<string> {
  return choice(name, { label: name, description: command.join(" ") });
}

export function noneInstalled(agents: readonly Agent[]): string {
  return `None of ${agents.map(({ name }) => name).join(", ")} is on PATH.`;
}

export async function pickAgent({ server }: Ramet, repo: string | undefined): Promise<string> {
  const { agents } = await server.request("agent/list", { repo });
  return pickOne("Agent", agents.filter(({ installed }) => installed).map(agentChoice), noneInstalled(agents));
}
