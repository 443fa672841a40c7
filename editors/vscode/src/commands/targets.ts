// What a command acts on: the row that it was run on, else what the user picks.
import { byUrgency, leading } from "../model/attention";
import type { Node, Place } from "../model/nodes";
import type { Project, Session } from "../protocol";
import type { Ramet } from "../ramet";
import { icon, sessionIcon } from "../ui/icons";
import { type Choice, choice, pickOne } from "../ui/inputs";
import { gitState, phrases, sessionState, sessionTitle, worktreeName } from "../ui/text";

export function projectChoice(project: Project): Choice<Project> {
  return choice(project, { label: project.name, description: phrases(project.missing && "missing", project.path) });
}

/** The row's project, else this window's, else one that the user picks. */
export async function chooseProject({ store }: Ramet, node: Node | undefined): Promise<string> {
  if (node?.kind === "project") return node.project.path;
  if (node && "place" in node) return node.place.repo;
  if (node && "repo" in node) return node.repo;
  const here = store.projects.filter(({ path }) => store.isWindowProject(path));
  if (here.length <= 1 && store.home !== undefined) return store.home;
  const choices = (here.length > 1 ? here : store.projects).map(projectChoice);
  return (await pickOne("Project", choices, "Open a folder first.")).path;
}

export function isLinked({ worktree }: Place): boolean {
  return !worktree.isMain;
}

export async function chooseWorktree(
  { store }: Ramet,
  node: Node | undefined,
  placeHolder: string,
  fits: (place: Place) => boolean = () => true,
): Promise<Place> {
  if (node && "place" in node) return node.place;
  const ofSession = node && "session" in node && (await store.placeOf(node.session));
  if (ofSession) return ofSession;

  const repos = store.projects.filter(
    ({ path, isRepository }) => isRepository && (store.home === undefined || store.isWindowProject(path)),
  );
  await Promise.all(repos.map(({ path }) => store.refreshRepository(path)));
  // Enter takes the first, so the likeliest lead: a task that is open here, then any other of this window's projects.
  const rank = (place: Place): number =>
    4 * Number(store.isWindowProject(place.repo)) + 2 * Number(isLinked(place)) + Number(store.isOpenHere(place));
  const choices = store
    .places()
    .filter(fits)
    .sort((a, b) => rank(b) - rank(a))
    .map((place) => {
      const lead = leading(store.sessionsIn(place));
      const project =
        !store.isWindowProject(place.repo) && store.projects.find(({ path }) => path === place.repo)?.name;
      return choice(place, {
        label: worktreeName(place.worktree),
        description: phrases(project, lead && sessionState(lead), gitState(place.worktree)),
        iconPath: lead ? sessionIcon(lead) : icon("git-branch"),
      });
    });
  return pickOne(placeHolder, choices, "There is no such worktree yet. Start a task to make one.");
}

export function sessionChoice(session: Session): Choice<Session> {
  return choice(session, {
    label: sessionTitle(session),
    description: phrases(sessionState(session), session.question),
    iconPath: sessionIcon(session),
  });
}

/** The session of the active terminal is offered first. */
export async function chooseSession(
  { store, terminals }: Ramet,
  node: Node | undefined,
  placeHolder: string,
  fits: (session: Session) => boolean = () => true,
): Promise<Session> {
  await store.refreshSessions();
  if (node && "session" in node) return store.session(node.session.id) ?? node.session;
  const candidates = byUrgency(node && "place" in node ? store.sessionsIn(node.place) : store.sessions).filter(fits);
  const isActive = ({ id }: Session): number => Number(id === terminals.active?.id);
  const choices = candidates.sort((a, b) => isActive(b) - isActive(a)).map(sessionChoice);
  return pickOne(placeHolder, choices, "There is no such session.");
}
