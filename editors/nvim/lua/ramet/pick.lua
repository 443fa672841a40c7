--- Finds what a subcommand is about: what it names, else what the buffer or row is about, else the user's pick.
local ask = require('ramet.ask')
local async = require('ramet.async')
local client = require('ramet.client')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

--- The params that name a worktree in a request.
---@class ramet.Target
---@field repo string
---@field path string

--- Those of `items` that have `name` in one of `fields`, or else on the branch that `:Ramet new` would make of it.
---@async
---@generic T : table
---@param items T[]
---@param name string
---@param fields string[]
---@return T[]
local function called(items, name, fields)
  local exact = vim.tbl_filter(function(item)
    return vim.iter(fields):any(function(field)
      return item[field] == name
    end)
  end, items)
  if #exact > 0 then
    return exact
  end
  local settings = client.try('config/get', { repo = state.repo }) or {}
  local branch = (vim.tbl_get(settings, 'values', 'worktree', 'branch-prefix') or '') .. name
  return vim.tbl_filter(function(item)
    return item.branch == branch
  end, items)
end

---@async
---@param call ramet.Call
---@return ramet.Worktree?
---@return string? repo
local function named_worktree(call)
  local session = call.sessions and state.session(call.sessions[1])
  local name = call.argument or call.worktree or session and session.worktree
  if not name then
    return nil
  end
  local list = { repo = state.repo, worktrees = state.worktrees }
  if vim.startswith(name, '/') and not state.worktree(name) then
    list = client.request('worktree/list', { repo = name })
  end
  local worktree = called(list.worktrees, name, { 'branch', 'path' })[1]
    or async.fail(
      ('No worktree has the branch or path "%s"'):format(name),
      ':Ramet lists them, and :Ramet new makes one.'
    )
  return worktree, list.repo
end

--- With nothing named, takes the current worktree if it `fits`, and else asks.
---@async
---@param call ramet.Call
---@param prompt string
---@param fits? fun(worktree: ramet.Worktree): boolean
---@return ramet.Worktree
---@return ramet.Target
function M.worktree(call, prompt, fits)
  client.connect()
  state.load_worktrees()
  local worktree, repo = named_worktree(call)
  if not worktree then
    repo = state.repo
    if state.problem then
      error(state.problem)
    end
    local fitting = fits and vim.tbl_filter(fits, state.worktrees) or state.worktrees
    if #fitting == 0 then
      async.fail('There is no other worktree', ':Ramet new and :Ramet task make one.')
    end
    worktree = vim.list_contains(fitting, state.current()) and state.current()
      or ask.select(prompt, fitting, text.worktree)
  end
  return worktree, { repo = repo, path = worktree.path }
end

---@param worktree ramet.Worktree
---@return boolean
function M.is_linked(worktree)
  return not worktree.isMain
end

--- Whether it has a base to go back to. The main checkout does while it is on another branch than the default.
---@param worktree ramet.Worktree
---@return boolean
function M.is_task(worktree)
  return worktree.branch ~= state.default_branch
end

--- A prompt goes to a shell only if the user names it, since the shell would run it.
---@param session ramet.Session
---@return boolean
function M.is_agent(session)
  return session.agent ~= nil and state.is_running(session)
end

---@async
---@param prompt string
---@param sessions ramet.Session[]
---@return ramet.Session
local function one_of(prompt, sessions)
  return #sessions == 1 and sessions[1]
    or ask.select(prompt, sessions, function(session)
      return ('%s (%s%s)'):format(text.session(session), session.state, session.closed and ', closed' or '')
    end)
end

---@param fits? fun(session: ramet.Session): boolean
---@param sessions ramet.Session[]
---@return ramet.Session[]
local function prefer(fits, sessions)
  local fitting = fits and vim.tbl_filter(fits, sessions) or {}
  return #fitting > 0 and fitting or sessions
end

--- The sessions that a call names, or that its buffer or rows are about.
---@async
---@param call ramet.Call
---@param fits? fun(session: ramet.Session): boolean Settles which one a branch means.
---@return ramet.Session[]
function M.named_sessions(call, fits)
  state.refresh()
  local found = {}
  for _, name in ipairs(call.flags.to or call.argument and { call.argument } or call.sessions or {}) do
    local matches = called(state.sessions, name, { 'id', 'name', 'branch' })
    if #matches == 0 then
      async.fail(('No session has the name or branch "%s"'):format(name), ':Ramet lists them.')
    end
    -- Another project's task of the same name never stands in for this one's.
    matches = prefer(function(session)
      return session.repo == state.repo
    end, matches)
    table.insert(found, one_of(('Which "%s"?'):format(name), prefer(fits, matches)))
  end
  return vim.list.unique(found, function(session)
    return session.id
  end)
end

--- With nothing named, takes the only session that `fits` in the buffer's worktree or repository, and else asks.
---@async
---@param call ramet.Call
---@param prompt string
---@param fits? fun(session: ramet.Session): boolean
---@param nearby? boolean The current worktree's sessions come before any other.
---@return ramet.Session
function M.session(call, prompt, fits, nearby)
  local named = M.named_sessions(call, fits)
  if #named > 0 then
    return one_of(prompt, named)
  end
  local sessions = vim.tbl_filter(function(session)
    return (not fits or fits(session)) and (not call.worktree or session.worktree == call.worktree)
  end, state.sessions)
  if #sessions == 0 then
    async.fail('There is no session for that', ':Ramet task, :Ramet agent and :Ramet shell start one.')
  elseif nearby then
    local here = (call.excerpt and call.excerpt.path and state.owner(call.excerpt.path) or state.current() or {}).path
    sessions = prefer(function(session)
      return session.worktree == here
    end, sessions)
  end
  if #sessions == 1 and sessions[1].repo ~= state.repo and not call.worktree then
    return ask.select(prompt, sessions, text.session)
  end
  return one_of(prompt, sessions)
end

--- The names of the agents that are installed.
---@async
---@return string[]
function M.agents()
  local names = {}
  for _, agent in ipairs(client.request('agent/list', { repo = state.repo }).agents) do
    if agent.installed then
      table.insert(names, agent.name)
    end
  end
  if #names == 0 then
    async.fail('No agent is installed', 'Put one on PATH, or add an [agents.NAME] profile with :Ramet settings.')
  end
  return names
end

return M
