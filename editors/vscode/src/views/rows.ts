import { basename, dirname, join } from "node:path";
import * as vscode from "vscode";
import { isLiveAgent, isRunning, isShown, leading, needsUser } from "../model/attention";
import type { Row, Place } from "../model/nodes";
import type { Store } from "../model/store";
import type { ChangedFile, Project, Session } from "../protocol";
import { icon, sessionIcon } from "../ui/icons";
import { count, gitState, lineCounts, oneLine, phrases, sessionState, worktreeName } from "../ui/text";
import { marked } from "./decorations";

const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

type Look = Readonly<vscode.TreeItem>;

/** The words in `contextValue` are what the menus in package.json test for. */
export function lookOf(store: Store, row: Row): Look {
  const onClick = (command: string): vscode.Command => ({ command, title: "Open", arguments: [row] });
  switch (row.kind) {
    case "project":
      return projectLook(store, row.project);
    case "untrusted":
      return {
        label: "Review .ramet.toml",
        description: "its commands wait for your approval",
        iconPath: icon("shield", "list.warningForeground"),
        command: onClick("ramet.trust"),
      };
    case "problem":
      return { label: oneLine(row.message), tooltip: row.message, iconPath: icon("error", "list.errorForeground") };
    case "elsewhere":
      return { id: "elsewhere", label: "Other sessions", iconPath: icon("terminal"), collapsibleState: Expanded };
    case "worktree":
      return worktreeLook(store, row.place);
    case "changes":
      return {
        id: `changes ${row.place.worktree.path}`,
        label: "Changes",
        iconPath: icon("diff"),
        contextValue: "changes",
        collapsibleState: Collapsed,
      };
    case "file":
      return { ...fileLook(store, row.place, row.file), command: onClick("ramet.openChange") };
    case "session":
      return { ...sessionLook(store, row.session), command: onClick("ramet.open") };
    case "queued":
      return {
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
  const needing = store.sessionsOf(project).filter(needsUser).length;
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
  const { path, base, isMain, dirty, ahead, behind, locked, broken, operation, port, pushed, pullRequest } =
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
      conflicts.length > 0 && `conflicts with ${conflicts.map(({ other }) => other).join(", ")}`,
      request ?? (pushed && !isMain && "pushed"),
      locked && "locked",
      isOpenHere && "this window",
    ),
    tooltip: lines(
      path,
      dirty && "Has uncommitted changes",
      base && ahead + behind > 0 && `${count(ahead, "commit")} ahead of ${base}, ${behind} behind`,
      ...conflicts.map(({ other, paths }) => `Would conflict with ${other} in ${paths.join(", ")}`),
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
    id: `file ${place.worktree.path} ${file.path}`,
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
