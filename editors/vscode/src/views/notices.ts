import * as vscode from "vscode";
import { Coalescer } from "../model/coalesce";
import type { Node } from "../model/nodes";
import type { Store } from "../model/store";
import type { Session } from "../protocol";
import type { Server } from "../server/server";
import { notify, runs } from "../ui/messages";
import { oneLine, sessionTitle } from "../ui/text";

type News = "waiting" | "done" | "failed";

/** As many as VS Code shows at once. After a broadcast there may be dozens. */
const MOST_TOLD_SINGLY = 3;

/** Tells the user when a session has finished a turn, asks something or has failed. */
export function showNotices(server: Server, store: Store): vscode.Disposable {
  const untold = new Map<string, News>();
  const tellings = new Coalescer();
  const tellAll = async (): Promise<void> => {
    const batch = new Map(untold);
    untold.clear();
    await store.refreshSessions();
    const due = store.sessions.flatMap((session) => {
      const news = batch.get(session.id);
      const isForHere = vscode.window.state.focused || store.belongsHere(session);
      return news && isForHere && isStillNews(session, news) ? [{ session, news }] : [];
    });
    if (due.length > MOST_TOLD_SINGLY) {
      void notify("Information", "Several sessions need you.", { "Go to the Next": runs("ramet.nextNeedingMe") });
    } else {
      for (const { session, news } of due) server.inBackground(() => tell(store, session, news));
    }
  };
  const heard = (id: string, news: News): void => {
    const wanted = vscode.workspace.getConfiguration("ramet").get<string>("notices");
    if (wanted !== "all" && wanted !== news) return;
    untold.set(id, news);
    tellings.pace("notices", tellAll);
  };

  const waiting = new Set<string>();
  return vscode.Disposable.from(
    server.on("pty/state", ({ id, state }) => {
      // The state is sent again as a dialog is redrawn with more of its question.
      if (state === "waiting" && !waiting.has(id)) heard(id, "waiting");
      if (state === "waiting") waiting.add(id);
      else waiting.delete(id);
    }),
    server.on("pty/done", ({ id, outcome }) => {
      if (outcome !== "cancelled") heard(id, outcome === "failed" ? "failed" : "done");
    }),
  );
}

/** The daemon leaves `unseen` unset for a session whose terminal has the focus, which no VS Code API reveals. */
function isStillNews({ unseen, state }: Session, news: News): boolean {
  // It may have been answered, or taken a queued prompt.
  return unseen && (news === "failed" || state !== "working");
}

async function tell(store: Store, session: Session, news: News): Promise<void> {
  const place = await store.placeOf(session);
  const worktree: Node | undefined = place && { kind: "worktree", place };
  const canFinish = place && !place.worktree.isMain && session.state === "done" && session.agent !== undefined;
  const finish = canFinish && store.finish(place.repo);
  const waits = session.question ? `is waiting: ${oneLine(session.question)}` : "is waiting for you.";
  const words = { waiting: waits, done: "is done.", failed: "has failed." }[news];
  await notify(news === "done" ? "Information" : "Warning", `${sessionTitle(session)} ${words}`, {
    Open: runs("ramet.open", { kind: "session", session } satisfies Node),
    Review: worktree && runs("ramet.review", worktree),
    Merge: finish === "merge" && runs("ramet.merge", worktree),
    Publish: finish === "publish" && runs("ramet.publish", worktree),
  });
}
