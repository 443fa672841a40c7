import { basename, dirname, join } from "node:path";
import * as vscode from "vscode";
import { isLiveAgent, isRunning, isShown, leading, needsUser } from "../model/attention";
import type { Row, Place } from "../model/nodes";
import type { Store } from "../model/store";
import type { ChangedFile, Project, Session } from "../protocol";
import { icon, sessionIcon } from "../ui/icons";
import { count, firstFew, gitState, lineCounts, oneLine, phrases, sessionState, worktreeName } from "../ui/text";
import { marked } from "./decorations";
import type { Look } from "./tree";

const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

/** The words in `contextValue` are what the menus in package.json test for. */
export function lookOf(store: Store, row: Row): Look {
  const onClick = (command: string): vscode.Command => ({ command, title: "Open" });
  switch (row.kind) {
    case "project":
      return projectLook(store, row.project);
    case "untrusted":
      return {
        id: "untrusted",
        label: "Review .ramet.toml",
        description: "its commands wait for your approval",
        iconPath: icon("shield", "list.warningForeground"),
        command: onClick("ramet.trust"),
      };
    case "problem":
      return {
        id: `problem ${row.message}`,
        label: oneLine(row.message),
        tooltip: row.message,
        iconPath: icon("error", "list.errorForeground"),
      };
    case "elsewhere":
      return { id: "elsewhere", label: "Other sessions", iconPath: icon("terminal"), collapsibleState: Expanded };
    case "worktree":
      return worktreeLook(store, row.place);
    case "changes":
      return {
        id: "changes",
        label: "Changes",
        iconPath: icon("diff"),
        contextValue: "changes",
        collapsibleState: Collapsed,
      };
    case "file":
      return { ...fileLook(store, row.place, row.file), command: onClick("ramet.openChange") };
    case "moreFiles":
      return { id: "more", label: `${count(row.amount, "more file")}…`, command: onClick("ramet.chooseChange") };
    case "session":
      return { ...sessionLook(store, row.session), command: onClick("ramet.open") };
    case "queued":
      return {
        id: row.item.itemId,
        label: oneLine(row.item.text),
        tooltip: row.item.text,
        iconPath: icon("history"),
        contextValue: "queued",
      };
  }
}

function words(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" ");
}

/** Plain text, so that nothing in a name or a question is read as Markdown. */
function lines(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n");
}

function projectLook(store: Store, project: Project): Look {
  // Not while its rows show that, since each change of this row redraws them all.
  const needing = project.expanded ? 0 : store.sessionsOf(project).filter(needsUser).length;
  return {
    id: `project ${project.path}`,
    label: project.name,
    description: phrases(project.missing && "missing", needing > 0 && `${needing} for you`),
    tooltip: project.path,
    iconPath: project.missing
      ? icon("warning", "list.warningForeground")
      : icon(project.isRepository ? "repo" : "root-folder"),
    contextValue: words("project", project.isRepository && "repository"),
    collapsibleState: project.expanded ? Expanded : Collapsed,
  };
}

function worktreeLook(store: Store, place: Place): Look {
  const { path, base, isMain, dirty, ahead, behind, unrelated, locked, broken, operation, port, pushed, pullRequest } =
    place.worktree;
  const sessions = store.sessionsIn(place).filter(isShown);
  const lead = leading(sessions);
  const conflicts = store.conflictsOf(place).map(({ branches, paths }) => ({
    other: branches.find((branch) => branch !== place.worktree.branch) ?? "",
    paths,
  }));
  const request =
    pullRequest && words(pullRequest.number ? `#${pullRequest.number}` : "pull request", pullRequest.state);
  const isOpenHere = store.isOpenHere(place);
  const hasRows = sessions.length > 0 || dirty || ahead > 0;
  return {
    // VS Code keeps a row's first collapsed state for as long as its id stays.
    id: words("worktree", path, hasRows && "with rows"),
    label: worktreeName(place.worktree),
    description: phrases(
      broken && "broken",
      lead && sessionState(lead),
      gitState(place.worktree),
      operation && `${operation} in progress`,
      conflicts.length > 0 && `conflicts with ${firstFew(conflicts.map(({ other }) => other))}`,
      request ?? (pushed && !isMain && "pushed"),
      locked && "locked",
      isOpenHere && "this window",
    ),
    tooltip: lines(
      path,
      dirty && "Has uncommitted changes",
      base && unrelated && `Cannot be compared with ${base}: ${unrelated}`,
      base && !unrelated && ahead + behind > 0 && `${count(ahead, "commit")} ahead of ${base}, ${behind} behind`,
      ...conflicts.map(({ other, paths }) => `Would conflict with ${other} in ${firstFew(paths)}`),
      pushed === false && "Has commits that are not pushed",
      pullRequest?.url,
      port !== undefined && `RAMET_PORT=${port}`,
    ),
    iconPath:
      lead && (needsUser(lead) || lead.state === "working")
        ? sessionIcon(lead)
        : icon(broken ? "warning" : isMain ? "home" : "git-branch"),
    resourceUri: conflicts.length > 0 ? marked(path, "conflict") : undefined,
    contextValue: words(
      "worktree",
      !isMain && `linked finish-${store.finish(place.repo)}`,
      dirty && "dirty",
      !isOpenHere && "away",
      sessions.some(({ agent, exitCode }) => agent === undefined && exitCode) && "failedSetup",
      pullRequest && "pullRequest",
    ),
    collapsibleState: hasRows ? Expanded : None,
  };
}

function fileLook(store: Store, place: Place, file: ChangedFile): Look {
  const conflicts = store.conflictsOf(place).some(({ paths }) => paths.includes(file.path));
  const folder = dirname(file.path);
  const path = join(place.worktree.path, file.path);
  return {
    id: `file ${file.path}`,
    label: basename(file.path),
    description: phrases(folder !== "." && folder, lineCounts(file)),
    tooltip: file.oldPath === undefined ? file.path : `${file.oldPath} → ${file.path}`,
    resourceUri: marked(path, conflicts ? "conflict" : file.status),
    contextValue: words("file", file.status !== "deleted" && "present"),
  };
}

function sessionLook(store: Store, session: Session): Look {
  const { items = [], paused = false } = store.queues.get(session.id) ?? {};
  const queued = items.length > 0;
  return {
    id: words("session", session.id, queued && "with queue"),
    label: oneLine(session.name),
    description: phrases(
      sessionState(session),
      session.question && oneLine(session.question),
      queued && `${items.length} queued${paused ? ", paused" : ""}`,
    ),
    tooltip: lines(
      phrases(session.agent, sessionState(session), `turn ${session.turn}`),
      session.question,
      session.cwd,
    ),
    iconPath: sessionIcon(session),
    contextValue: words(
      "session",
      isRunning(session) ? "running" : "ended",
      isLiveAgent(session) && "agent",
      queued && "queue",
      queued && paused && "paused",
    ),
    collapsibleState: queued ? Expanded : None,
  };
}
