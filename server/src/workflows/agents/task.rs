//! A task: a worktree, its set-up hook, then an agent with its prompt.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::join_all;
use ramet_git::{BranchName, WorktreePath, remote::PullRequestHead};
use ramet_protocol::{
    CleanupParams, CreateParams, Error, ErrorKind, Result, SpawnParams, Target, Task, TaskList, TaskParams, Worktree,
};

use super::profiles;
use crate::{
    call::Call,
    repos::OpenRepo,
    service::Service,
    sessions::{Session, check_prompt},
    state::agents::TaskRecord,
    workflows::{changes, git, listing, targets, terminals, worktrees},
};

const MAX_AGENTS: usize = 32;

/// A task that has its worktree. It is on record until its agent runs, so that the prompt outlives any failure.
struct Unstarted {
    worktree: Worktree,
    record: TaskRecord,
    set_up: Option<Arc<Session>>,
}

pub async fn start(call: Call, params: TaskParams) -> Result<TaskList> {
    let TaskParams { repo: named, branch, pr, trust, base, sparse, carry, agents, prompt } = params;
    let prompt = prompt.filter(|prompt| !prompt.trim().is_empty());
    prompt.as_deref().map(check_prompt).transpose()?;
    let repo = targets::repository(&call, named.clone()).await?;
    check_agents(&call, &repo, &agents)?;
    forget_removed(&call.service);
    let subfolder = subfolder(&call, &repo, named.as_deref()).await?;
    let branches = match (branch, pr) {
        _ if agents.len() > 1 && (pr.is_some() || carry) => {
            return Err(Error::invalid_params("a pull request, or carried work, goes to one worktree: name one agent"));
        }
        (Some(branch), None) => branch_names(&branch, &agents),
        (None, Some(number)) => vec![PullRequestHead::branch_for(number).to_string()],
        _ => return Err(Error::invalid_params("give either `branch` or `pr`")),
    };
    let mut failed_before = Vec::new();
    for branch in &branches {
        failed_before.push(check_branch(&call, &repo, branch).await?);
    }

    let old_branches = local_branches(&call, &repo).await?;

    let (mut tasks, mut made) = (Vec::new(), Vec::new());
    for ((agent, branch), existing) in agents.into_iter().zip(branches).zip(failed_before) {
        let (prompt, subfolder) = (prompt.clone(), subfolder.clone());
        let record = TaskRecord { repo: repo.root().to_path_buf(), agent, prompt, subfolder, set_up: None };
        let task = match existing {
            Some((worktree, kept)) => {
                let record = TaskRecord { prompt: record.prompt.or(kept.prompt), set_up: kept.set_up, ..record };
                set_up_again(&call, &repo, worktree, record).await
            }
            None => {
                let (repo, base, sparse) = (named.clone(), base.clone(), sparse.clone());
                let (branch, switch) = (Some(branch).filter(|_| pr.is_none()), Some(false));
                let params = CreateParams { repo, branch, pr, trust, base, sparse, switch, carry };
                worktrees::create_worktree(&call, params).await.map(|created| {
                    // One that holds carried work stays for a retry, whatever happens.
                    made.extend((!carry).then(|| created.worktree.clone()));
                    Unstarted::record(&call, created.worktree, record, created.set_up)
                })
            }
        };
        match task {
            Ok(task) => tasks.push(task),
            Err(error) => {
                take_back(&call, made, &old_branches).await;
                return Err(error);
            }
        }
    }
    let started = join_all(tasks.into_iter().map(|task| task.finish(&call))).await;
    // Only a hook that failed or was cancelled is worth a retry.
    let is_final = |error: &&Error| error.kind().is_some_and(|kind| kind != ErrorKind::HookFailed);
    if let Some(error) = started.iter().filter_map(|task| task.as_ref().err()).find(is_final) {
        take_back(&call, made, &old_branches).await;
        return Err(error.clone());
    }
    Ok(TaskList { tasks: started.into_iter().collect::<Result<_>>()? })
}

pub async fn retry(call: Call, target: Target) -> Result<TaskList> {
    let (repo, worktree) = targets::resolve(&call, &target).await?;
    let record = kept_task(&call, &worktree)?.ok_or_else(|| {
        let cause = format!("{} has no task that waits for a retry", worktree.label());
        Error::refused(ErrorKind::NotFound, cause, "Start an agent there yourself.")
    })?;
    check_agents(&call, &repo, std::slice::from_ref(&record.agent))?;
    Ok(TaskList { tasks: vec![set_up_again(&call, &repo, worktree, record).await?.finish(&call).await?] })
}

/// Drops the tasks whose worktree is gone. A repository on a disk that is missing for now keeps its own.
pub fn forget_removed(service: &Service) {
    let is_kept = |worktree: &Path, task: &TaskRecord| worktree.exists() || !task.repo.exists();
    if !service.state.read(|state| state.agents.unstarted_tasks.iter().all(|(path, task)| is_kept(path, task))) {
        service.state.update(|state| state.agents.unstarted_tasks.retain(|path, task| is_kept(path, task)));
    }
}

/// Takes back the worktrees of a task that could not start.
async fn take_back(call: &Call, made: Vec<Worktree>, old_branches: &[String]) {
    let call = Call::new(call.service.clone(), call.client.clone(), None);
    for Worktree { path, branch, .. } in made {
        let delete_branch = branch.map(|branch| !old_branches.contains(&format!("refs/heads/{branch}")));
        let target = Target { path: Some(path), ..Target::default() };
        if let Err(error) =
            changes::cleanup(call.clone(), CleanupParams { target, force: true, delete_branch, waive: Vec::new() })
                .await
        {
            call.warn(&format!("A worktree of the task that did not start is still there: {error}"));
        }
    }
    forget_removed(&call.service);
    call.replied();
}

fn check_agents(call: &Call, repo: &OpenRepo, agents: &[String]) -> Result<()> {
    if agents.is_empty() {
        return Err(Error::invalid_params("`agents` is empty"));
    } else if agents.len() > MAX_AGENTS {
        return Err(Error::refused(ErrorKind::Limit, format!("a task has at most {MAX_AGENTS} agents"), "Name fewer."));
    }
    let settings = call.service.settings(Some(repo.root()))?;
    let agents: Result<Vec<_>> = agents.iter().map(|name| terminals::agent_named(&settings, name)).collect();
    agents?.into_iter().try_for_each(|agent| profiles::require_installed(call, agent))
}

/// With several agents: `fix-claude`, `fix-codex`, `fix-claude-2`.
fn branch_names(branch: &str, agents: &[String]) -> Vec<String> {
    if agents.len() == 1 {
        return vec![branch.to_owned()];
    }
    let mut names = Vec::new();
    for agent in agents {
        let plain = format!("{branch}-{}", agent.replace(|c: char| !c.is_alphanumeric() && c != '_', "-"));
        let numbered = (2..).map(|number| format!("{plain}-{number}"));
        let free = std::iter::once(plain.clone()).chain(numbered).find(|name| !names.contains(name));
        names.extend(free);
    }
    names
}

/// Refuses what create would, before any worktree is made. A task that failed on this branch is tried again.
async fn check_branch(call: &Call, repo: &OpenRepo, branch: &str) -> Result<Option<(ramet_git::Worktree, TaskRecord)>> {
    BranchName::new(branch).map_err(git::refusal)?;
    let target = Target { repo: Some(repo.root().to_path_buf()), branch: Some(branch.to_owned()), path: None };
    let worktree = match targets::resolve(call, &target).await {
        Ok((_, worktree)) if worktree.branch.is_some() => worktree,
        Err(error) if error.kind() != Some(ErrorKind::NotFound) => return Err(error),
        _ => return Ok(None),
    };
    let kept = kept_task(call, &worktree)?.ok_or_else(|| {
        let cause = format!("{} has a worktree already, at {}", worktree.label(), worktree.path);
        Error::refused(ErrorKind::Exists, cause, "Choose another branch, or start the agent in that worktree.")
    })?;
    Ok(Some((worktree, kept)))
}

fn kept_task(call: &Call, worktree: &ramet_git::Worktree) -> Result<Option<TaskRecord>> {
    let kept = call.service.state.read(|state| state.agents.unstarted_tasks.get(&*worktree.path).cloned());
    if kept.as_ref().and_then(|kept| last_set_up(call, kept)).is_some_and(|hook| hook.describe().pid.is_some()) {
        let cause = format!("{} is still being set up", worktree.label());
        return Err(Error::refused(ErrorKind::Exists, cause, "Wait for its post-create hook, or end that session."));
    }
    Ok(kept)
}

fn last_set_up(call: &Call, record: &TaskRecord) -> Option<Arc<Session>> {
    call.service.sessions.find(record.set_up.as_ref()?).ok()
}

async fn local_branches(call: &Call, repo: &Arc<OpenRepo>) -> Result<Vec<String>> {
    let repo = repo.clone();
    let refs = git::blocking(call, move |cx| repo.reader(cx)?.refs("refs/heads/")).await?;
    Ok(refs.into_iter().map(|(name, _)| name).collect())
}

/// Where the caller stands inside its worktree.
async fn subfolder(call: &Call, repo: &Arc<OpenRepo>, named: Option<&Path>) -> Result<PathBuf> {
    let root = call.client.root().unwrap_or(Path::new("/"));
    let (repo, folder) = (repo.clone(), root.join(named.unwrap_or(Path::new(""))));
    git::blocking(call, move |cx| {
        let (folder, worktrees) = (WorktreePath::new(folder), repo.worktrees(cx)?);
        let around = ramet_git::Worktree::containing(&worktrees, &folder);
        Ok(around.and_then(|it| folder.strip_prefix(&*it.path).ok()).map(Path::to_owned).unwrap_or_default())
    })
    .await
}

async fn set_up_again(
    call: &Call,
    repo: &Arc<OpenRepo>,
    worktree: ramet_git::Worktree,
    record: TaskRecord,
) -> Result<Unstarted> {
    let (is_trusted, worktree) = (!worktree.is_untrusted(), listing::describe(call, repo, worktree).await?);
    let settings = call.service.settings(Some(repo.root()))?;
    let set_up = if is_trusted { worktrees::start_set_up(call, &settings, &worktree).await? } else { None };
    call.service.sessions.kill_all(last_set_up(call, &record).into_iter().collect()).await;
    Ok(Unstarted::record(call, worktree, record, set_up))
}

impl Unstarted {
    fn record(call: &Call, worktree: Worktree, mut record: TaskRecord, set_up: Option<Arc<Session>>) -> Self {
        record.set_up = set_up.as_ref().map(|hook| hook.id.clone());
        call.service.state.update(|state| state.agents.unstarted_tasks.insert(worktree.path.clone(), record.clone()));
        Self { worktree, record, set_up }
    }

    async fn finish(self, call: &Call) -> Result<Task> {
        let Self { worktree, record: TaskRecord { agent, prompt, subfolder, .. }, set_up } = self;
        let branch = worktree.branch.as_deref().unwrap_or_default();
        if let Some(hook) = set_up {
            call.progress(&format!("Setting up {branch}"));
            let finished = hook.finished_unless(&call.cancel).await?;
            if !finished.success() {
                let cause = format!("the post-create hook failed on {branch}: {}\n{}", finished.exit, finished.output);
                let quoted = shlex::try_quote(branch).unwrap_or_default();
                let hint = format!("The worktree and the prompt are kept. Mend it, then run `ramet retry {quoted}`.");
                return Err(Error::refused(ErrorKind::HookFailed, cause.trim_end(), hint));
            }
        }
        let matching = subfolder.ancestors().map(|below| worktree.path.join(below)).find(|folder| folder.is_dir());
        let cwd = Some(matching.unwrap_or_else(|| worktree.path.clone()));
        let session =
            terminals::start(call, SpawnParams { cwd, agent: Some(agent), prompt, ..Default::default() }).await?;
        call.service.state.update(|state| state.agents.unstarted_tasks.remove(&worktree.path));
        Ok(Task { session: session.describe(), worktree })
    }
}
