import type { ChangedFile, Project, QueueItem, Session, Worktree } from "../protocol";

/** A worktree with the repository that requests about it must name. */
export interface Place {
  readonly repo: string;
  readonly worktree: Worktree;
}

/** A row of the panel. */
export type Row =
  | { readonly kind: "project"; readonly project: Project }
  | { readonly kind: "untrusted"; readonly repo: string }
  | { readonly kind: "problem"; readonly message: string }
  | { readonly kind: "elsewhere" }
  | { readonly kind: "worktree"; readonly place: Place }
  | { readonly kind: "changes"; readonly place: Place }
  | { readonly kind: "file"; readonly place: Place; readonly file: ChangedFile }
  | { readonly kind: "moreFiles"; readonly place: Place; readonly amount: number }
  | { readonly kind: "session"; readonly session: Session }
  | { readonly kind: "queued"; readonly session: Session; readonly item: QueueItem };

/** What a command is run on: a row, or the subject of a notification's button. */
export type Node =
  | Row
  | { readonly kind: "operation"; readonly repo: string; readonly undoId: string }
  | { readonly kind: "indexing"; readonly repo: string; readonly enabled: boolean };

/** How a request names a worktree. */
export function target({ repo, worktree }: Place): { repo: string; path: string } {
  return { repo, path: worktree.path };
}
