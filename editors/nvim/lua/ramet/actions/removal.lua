--- Subcommands that remove work or bring it back: cleanup, undo, rewind and the trash.
local ask = require('ramet.ask')
local async = require('ramet.async')
local client = require('ramet.client')
local follow = require('ramet.follow')
local message = require('ramet.message')
local pick = require('ramet.pick')
local refusals = require('ramet.refusals')
local state = require('ramet.state')
local terminal = require('ramet.terminal')
local text = require('ramet.text')

local M = {}

--- The repository of each operation that this editor has made, by id, since it may have been in another project.
local repos = {} ---@type table<string, string>

--- The command that takes an operation back, from anywhere.
---@param target ramet.Target
---@param operation {undoId: string}
---@return string
function M.hint(target, operation)
  repos[operation.undoId] = target.repo
  return ':Ramet undo ' .. operation.undoId
end

---@param operation {summary: string, time: integer}
---@return string
local function describe(operation)
  return ('%s  %s'):format(text.time(operation.time), operation.summary)
end

--- Cleans up the worktrees whose work is merged.
---@async
---@param call ramet.Call
local function sweep(call)
  local repo = state.require_repo()
  local plan = refusals.request('worktree/sweep', { repo = repo, dryRun = true })
  local kept = text.section(
    'Merged, but kept:',
    vim.tbl_map(function(worktree)
      return ('%s: %s'):format(text.worktree(worktree), worktree.reason)
    end, plan.kept)
  )
  if #plan.removed == 0 then
    return message.show(table.concat(vim.list_extend({ 'No merged worktree to remove' }, kept), '\n'))
  elseif not call.bang then
    local details = vim.list_extend(text.section('Merged:', vim.tbl_map(text.worktree, plan.removed)), kept)
    ask.decide(('Remove %s?'):format(text.count(#plan.removed, 'worktree')), details, { { 'Remove' } })
  end
  local paths = vim.tbl_map(function(worktree)
    return worktree.path
  end, plan.removed)
  local swept = refusals.request('worktree/sweep', { repo = repo, worktrees = paths })
  state.load_worktrees()
  message.brief(('Removed %s (:Ramet history brings any back)'):format(text.count(#swept.removed, 'worktree')))
end

---@async
---@param call ramet.Call
function M.cleanup(call)
  if call.flags.merged then
    return sweep(call)
  end
  local worktree, target = pick.worktree(call, 'Clean up', pick.is_linked)
  local name = text.worktree(worktree)
  if not call.bang then
    ask.decide(('Remove the worktree of %s and end its sessions?'):format(name), {}, { { 'Remove it' } })
  end
  local cleaned = refusals.request(
    'worktree/cleanup',
    vim.tbl_extend('force', target, {
      force = call.flags.force and true,
      deleteBranch = call.flags['delete-branch'] and true,
    })
  )
  state.load_worktrees()
  local branch = cleaned.branchDeleted and ' and its branch' or worktree.branch and ', but not its branch' or ''
  message.brief(('Removed %s%s (%s brings it back)'):format(name, branch, M.hint(target, cleaned)))
end

--- The operations that can be undone, newest first.
---@async
---@param repo string
---@return ramet.Operation[]
local function undoable(repo)
  return vim.tbl_filter(function(operation)
    return not operation.undone
  end, client.request('worktree/history', { repo = repo }).operations)
end

--- Copies the files of a trash entry into a folder that the user names.
---@async
---@param repo string
---@param undo_id string
---@param worktree string Where they were.
local function restore(repo, undo_id, worktree)
  local folder = ask.input('Restore into the folder', worktree .. '-restored')
  local to = state.is_local(repo) and vim.fs.abspath(folder) or folder
  local restored = refusals.request('trash/restore', { repo = repo, undoId = undo_id, to = to })
  local missing = text.section('These did not come back:', restored.missing)
  message.show(table.concat(vim.list_extend({ 'Restored the files into ' .. restored.path }, missing), '\n'))
end

---@async
---@param repo string
---@param operation ramet.Operation
local function undo(repo, operation)
  local undone = refusals.request('worktree/undo', { repo = repo, undoId = operation.undoId }, {
    any = function(_, _, err)
      local copy = {
        'Restore its files into another folder',
        run = function()
          restore(repo, err.data.undoId, operation.path)
        end,
      }
      return err.data.undoId and { copy } or {}
    end,
  })
  state.load_worktrees()
  follow.reload('')
  local news = 'Undone: ' .. operation.summary
  local missing = text.section('These did not come back:', undone.missing or {})
  local details = vim.list_extend({ text.line(news) }, missing)
  if undone.canSetUp then
    message.brief(news)
    ask.wait_for_turn('what undo did not bring back')
    ask.decide('Run the set-up again?', details, { { 'Run the post-create hook' } })
    terminal.open(refusals.request('worktree/setUp', { repo = repo, path = undone.path }))
  elseif #missing > 0 then
    message.show(table.concat(details, '\n'), vim.log.levels.WARN)
  else
    message.brief(news)
  end
end

--- Takes back the operation that is named, else the last one: in a task's worktree, the last of that task.
---@async
---@param call ramet.Call
function M.undo(call)
  local id, task = call.argument, nil ---@type string?, ramet.Worktree?
  local repo = id and repos[id] or state.require_repo()
  if not id and not call.flags.any then
    task = state.current()
    if call.worktree and state.is_local(call.worktree) then
      local worktree, target = pick.worktree(call, 'Undo in')
      task, repo = worktree, target.repo
    end
    task = task and pick.is_linked(task) and pick.is_task(task) and task or nil
  end
  local operation = vim.iter(undoable(repo)):find(function(each)
    return (not id or each.undoId == id) and (not task or each.path == task.path)
  end)
  if not operation and id then
    async.fail(('No operation with the id "%s" can be undone'):format(id), ':Ramet history lists those that can.')
  elseif not operation then
    local elsewhere = task and (' in %s (:Ramet history has the other tasks)'):format(text.worktree(task)) or ''
    return message.brief('Nothing to undo' .. elsewhere)
  elseif not call.bang then
    ask.decide(('Undo "%s"?'):format(operation.summary), {}, { { 'Undo it' } })
  end
  undo(repo, operation)
end

---@async
function M.history()
  local repo = state.require_repo()
  local operations = undoable(repo)
  if #operations == 0 then
    return message.brief('Nothing to undo')
  end
  undo(repo, ask.select('Undo', operations, describe))
end

---@async
---@param call ramet.Call
function M.rewind(call)
  local worktree, target = pick.worktree(call, 'Rewind')
  local checkpoints = vim.iter(client.request('worktree/checkpoints', target).checkpoints):rev():totable()
  if #checkpoints == 0 then
    return message.brief(text.worktree(worktree) .. ' has no checkpoints')
  end
  local checkpoint = ask.select(('Rewind %s to'):format(text.worktree(worktree)), checkpoints, function(each)
    local name = (state.session(each.session) or { name = 'a past session' }).name
    local moment = each.turn == 0 and 'the start' or 'the end of turn ' .. each.turn
    return describe({ time = each.time, summary = ('%s of %s'):format(moment, name) })
  end)
  local rewound = refusals.request('worktree/rewind', vim.tbl_extend('force', target, { checkpoint = checkpoint.id }))
  follow.reload(worktree.path)
  message.brief(('Rewound %s (%s takes it back)'):format(text.worktree(worktree), M.hint(target, rewound)))
end

--- Lists the trash, to restore an entry or delete it for good.
---@async
function M.trash()
  local repo = state.require_repo()
  local entries = client.request('trash/list', { repo = repo }).entries
  if #entries == 0 then
    return message.brief('The trash is empty')
  end
  local entry = ask.select('Trash', entries, function(each)
    return ('%s (%.1f MB%s)'):format(describe(each), each.bytes / 1e6, each.onlyCopy and ', the only copy' or '')
  end)
  local back, copy = { 'Restore it' }, { 'Copy its files into another folder' }
  local details = entry.onlyCopy and { 'It holds the only copy of uncommitted work or commits.' } or {}
  vim.list_extend(details, text.section('Ignored files that exist nowhere else:', entry.ignored or {}))
  local choices = vim.list_extend(entry.expired and {} or { back }, { copy, { 'Delete it for good' } })
  local choice = ask.decide(entry.summary, details, choices)
  if choice == back then
    return undo(repo, entry)
  elseif choice == copy then
    return restore(repo, entry.undoId, entry.path)
  end
  client.request('trash/empty', { repo = repo, undoIds = { entry.undoId } })
  message.brief('Deleted for good: ' .. entry.summary)
end

return M
