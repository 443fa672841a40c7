--- Subcommands that remove work or bring it back: cleanup, undo, rewind and the trash.
local ask = require('ramet.ask')
local client = require('ramet.client')
local follow = require('ramet.follow')
local message = require('ramet.message')
local pick = require('ramet.pick')
local refusals = require('ramet.refusals')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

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
  message.brief(('Removed %s%s (:Ramet undo brings it back)'):format(name, branch))
end

--- The operations that can be undone, newest first.
---@async
---@return {undoId: string, summary: string, time: integer}[]
local function undoable()
  local operations = client.request('worktree/history', { repo = state.require_repo() }).operations
  return vim.tbl_filter(function(operation)
    return not operation.undone
  end, operations)
end

---@async
---@param operation {undoId: string, summary: string}
local function undo(operation)
  refusals.request('worktree/undo', { repo = state.repo, undoId = operation.undoId })
  state.load_worktrees()
  follow.reload('')
  message.brief('Undone: ' .. operation.summary)
end

---@async
---@param call ramet.Call
function M.undo(call)
  local last = undoable()[1]
  if not last then
    return message.brief('Nothing to undo')
  elseif not call.bang then
    ask.decide(('Undo "%s"?'):format(last.summary), {}, { { 'Undo it' } })
  end
  undo(last)
end

---@async
function M.history()
  local operations = undoable()
  if #operations == 0 then
    return message.brief('Nothing to undo')
  end
  undo(ask.select('Undo', operations, describe))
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
  refusals.request('worktree/rewind', vim.tbl_extend('force', target, { checkpoint = checkpoint.id }))
  follow.reload(worktree.path)
  message.brief(('Rewound %s (:Ramet undo takes it back)'):format(text.worktree(worktree)))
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
  local restore = { 'Restore it' }
  local warning = entry.onlyCopy and { 'It holds the only copy of uncommitted work or commits.' } or {}
  if ask.decide(entry.summary, warning, { restore, { 'Delete it for good' } }) == restore then
    return undo(entry)
  end
  client.request('trash/empty', { repo = repo, undoIds = { entry.undoId } })
  message.brief('Deleted for good: ' .. entry.summary)
end

return M
