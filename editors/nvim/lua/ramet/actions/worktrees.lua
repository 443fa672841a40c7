--- Subcommands that take the editor to another worktree.
local ask = require('ramet.ask')
local async = require('ramet.async')
local client = require('ramet.client')
local config = require('ramet.config')
local follow = require('ramet.follow')
local message = require('ramet.message')
local pick = require('ramet.pick')
local refusals = require('ramet.refusals')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

---@async
---@param from ramet.Worktree?
---@param to ramet.Worktree
---@param call ramet.Call
local function arrive(from, to, call)
  local note = ''
  if not state.is_local(to.path) then
    note = config.get().root and '' or ' Its folder is not on this machine.'
  elseif call.layout == 'tab' then
    vim.cmd.tabnew()
    vim.fn.chdir(to.path, 'tabpage')
  elseif from then
    note = follow.move(from, to.path, vim.list_extend({ to }, state.worktrees))
  else
    vim.fn.chdir(to.path)
  end
  state.load_worktrees()
  message.brief(('Now in %s.%s'):format(text.worktree(to), note), note ~= '' and vim.log.levels.WARN or nil)
end

--- Makes the editor's worktree the server's current one, which a new worktree takes after.
---@async
---@return string repo
function M.align()
  local repo = state.require_repo()
  local current = state.current()
  if current and not current.isCurrent then
    client.request('worktree/switch', { repo = repo, path = current.path })
  end
  return repo
end

---@async
---@param call ramet.Call
function M.switch(call)
  local _, target = pick.worktree(call, 'Switch to', function(worktree)
    return worktree ~= state.current()
  end)
  local from = state.current()
  arrive(from, client.request('worktree/switch', target), call)
end

---@type table<string, ramet.Ways>
local create_ways = {
  exists = function(params)
    local taken = vim.iter(state.worktrees):find(function(worktree)
      return params.branch ~= nil and worktree.branch == params.branch
    end)
    local switch = {
      'Switch to it',
      run = function()
        M.switch({ flags = {}, argument = params.branch })
      end,
    }
    return taken and { switch } or {}
  end,
  untrusted = function(params)
    return params.trust == nil
        and {
          { 'Check it out, running no hooks and copying no files', retry = { trust = false } },
          { 'Trust it: run the hooks and copy the files', retry = { trust = true } },
        }
      or {}
  end,
}

---@async
---@param call ramet.Call
function M.new(call)
  local flags = call.flags
  local pr = flags.pr
    and (tonumber(flags.pr[1]:match('^%d+$')) or async.fail('--pr takes the number of a pull request'))
  local repo = M.align()
  local branch = call.argument
  if not branch and not pr then
    client.post('worktree/prepare', { repo = repo })
    branch = ask.input('Branch')
  end
  local from = state.current()
  local created = refusals.request('worktree/create', {
    repo = repo,
    branch = branch,
    pr = pr,
    base = flags.base and flags.base[1],
    sparse = flags.sparse,
    carry = flags.carry and true,
  }, create_ways)
  arrive(from, created, call)
end

return M
