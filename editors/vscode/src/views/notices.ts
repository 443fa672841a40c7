import * as vscode from "vscode";
import type { Node } from "../model/nodes";
import type { Store } from "../model/store";
import type { Session } from "../protocol";
import type { Server } from "../server/server";
import { notify, runs } from "../ui/messages";
import { oneLine, sessionTitle } from "../ui/text";

/** Tells the user when a session has finished a turn, asks something or has failed. */
export function showNotices(server: Server, store: Store): vscode.Disposable {
  /** The daemon leaves `unseen` unset for a session whose terminal has the focus, which no VS Code API reveals. */
  const ifUnseen = (id: string, wanted: readonly string[], tell: (session: Session) => Promise<unknown>): void => {
    if (!wanted.includes(vscode.workspace.getConfiguration("ramet").get("notices", "all"))) return;
    server.inBackground(async () => {
      await store.refreshSessions();
      const session = store.session(id);
      if (session?.unseen && (vscode.window.state.focused || store.belongsHere(session))) await tell(session);
    });
  };

  const tell = async (session: Session, level: "Information" | "Warning", news: string): Promise<void> => {
    const place = await store.placeOf(session);
    const worktree: Node | undefined = place && { kind: "worktree", place };
    const canFinish = place && !place.worktree.isMain && session.state === "done" && session.agent !== undefined;
    const finish = canFinish && store.finish(place.repo);
    await notify(level, `${sessionTitle(session)} ${news}`, {
      Open: runs("ramet.open", { kind: "session", session } satisfies Node),
      Review: worktree && runs("ramet.review", worktree),
      Merge: finish === "merge" && runs("ramet.merge", worktree),
      Publish: finish === "publish" && runs("ramet.publish", worktree),
    });
  };

  const waiting = new Set<string>();
  return vscode.Disposable.from(
    server.on("pty/state", ({ id, state }) => {
      // The state is sent again as a dialog is redrawn with more of its question.
      const isNews = state === "waiting" && !waiting.has(id);
      if (state === "waiting") waiting.add(id);
      else waiting.delete(id);
      if (!isNews) return;
      ifUnseen(id, ["all", "waiting"], (session) =>
        tell(session, "Warning", session.question ? `is waiting: ${oneLine(session.question)}` : "is waiting for you."),
      );
    }),
    server.on("pty/done", ({ id, outcome }) => {
      if (outcome === "cancelled") return;
      ifUnseen(id, ["all"], async (session) => {
        if (outcome === "failed") await tell(session, "Warning", "has failed.");
        // With a prompt queued it is at work again already.
        else if (session.state !== "working") await tell(session, "Information", "is done.");
      });
    }),
  );
}
