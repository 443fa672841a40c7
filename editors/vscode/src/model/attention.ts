import type { Session } from "../protocol";

export function isRunning({ state }: Session): boolean {
  return state !== "exited" && state !== "interrupted";
}

/** A prompt typed into a shell would run as a command, so only agents are offered one. */
export function isLiveAgent(session: Session): boolean {
  return isRunning(session) && session.agent !== undefined;
}

export function needsUser({ state, unseen }: Session): boolean {
  return state === "waiting" || (unseen && state !== "working");
}

/** A closed session stays out of sight until it needs the user. */
export function isShown(session: Session): boolean {
  return !session.closed || needsUser(session);
}

/** Only needing the user moves a row, so that the others keep still under the pointer. */
function urgency(session: Session): number {
  return session.state === "waiting" ? 2 : Number(needsUser(session));
}

/** A stable sort that puts first whatever holds the most urgent session. */
export function urgentFirst<T>(items: readonly T[], sessionsOf: (item: T) => readonly Session[]): T[] {
  const rank = (item: T): number => Math.max(0, ...sessionsOf(item).map(urgency));
  return items.toSorted((a, b) => rank(b) - rank(a));
}

export function byUrgency(sessions: readonly Session[]): Session[] {
  return urgentFirst(sessions, (session) => [session]);
}

/** The session whose state stands for a whole worktree. */
export function leading(sessions: readonly Session[]): Session | undefined {
  return (
    byUrgency(sessions).find(needsUser) ??
    sessions.find(({ state }) => state === "working") ??
    sessions.find(({ agent }) => agent !== undefined)
  );
}
