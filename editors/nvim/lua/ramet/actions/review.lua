--- Subcommands that show what a worktree changes, and where it would conflict.
local client = require('ramet.client')
local message = require('ramet.message')
local patch = require('ramet.patch')
local pick = require('ramet.pick')
local sides = require('ramet.sides')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

---@param worktree ramet.Worktree
---@return boolean
local function has_work(worktree)
  return pick.is_task(worktree) or #state.worktrees == 1
end

---@async
---@param call ramet.Call
---@param as_patch boolean
local function show(call, as_patch)
  local worktree, target = pick.worktree(call, 'Review', has_work)
  local params = vim.tbl_extend('force', target, { lastTurn = call.flags.turn and true })
  -- The side-by-side view shows the files on disk, which are out of reach on another machine.
  as_patch = as_patch or not state.is_local(worktree.path)
  local diff = client.request('worktree/diff', vim.tbl_extend('force', params, { contents = false, patch = as_patch }))
  local scope = call.flags.turn and 'in the last turn' or 'against ' .. (diff.base or 'its last commit')
  local title = ('%s %s'):format(text.worktree(worktree), scope)
  if diff.warning then
    message.show(diff.warning, vim.log.levels.WARN)
  end
  if #diff.files == 0 then
    if not diff.warning then
      message.brief(('%s has no changes %s'):format(text.worktree(worktree), scope))
    end
  elseif as_patch then
    patch.open(title, worktree.path, diff.patch, call.layout)
  else
    sides.open(title, params, diff.files)
  end
end

---@async
---@param call ramet.Call
function M.review(call)
  show(call, false)
end

---@async
---@param call ramet.Call
function M.diff(call)
  show(call, true)
end

--- Puts the forecast in the quickfix list.
---@async
function M.conflicts()
  local items = {}
  local forecast = client.request('worktree/conflicts', { repo = state.require_repo() })
  for _, conflict in ipairs(forecast.conflicts) do
    ---@cast conflict ramet.Conflict
    local pair = table.concat(conflict.branches, ' and ')
    for _, path in ipairs(conflict.paths) do
      local count = #items
      for _, region in ipairs(conflict.regions or {}) do
        if region.path == path then
          table.insert(items, {
            filename = vim.fs.joinpath(region.worktree, path),
            module = ('%s: %s'):format(text.worktree(state.owner(region.worktree) or { path = region.worktree }), path),
            lnum = region.startLine + 1,
            text = 'would conflict with ' .. region.otherBranch,
          })
        end
      end
      if #items == count then
        table.insert(items, { text = ('%s would conflict in %s'):format(pair, path) })
      end
    end
  end
  for _, pair in ipairs(forecast.unjudged or {}) do
    table.insert(items, { text = pair.message })
  end
  if #items == 0 then
    return message.brief('No conflicts are forecast')
  end
  vim.fn.setqflist({}, ' ', { title = 'ramet: forecast conflicts', items = items })
  vim.cmd('botright copen')
end

return M
