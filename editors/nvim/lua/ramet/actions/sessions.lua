--- Subcommands that start, show and end sessions.
local ask = require('ramet.ask')
local async = require('ramet.async')
local client = require('ramet.client')
local message = require('ramet.message')
local pick = require('ramet.pick')
local refusals = require('ramet.refusals')
local state = require('ramet.state')
local summary = require('ramet.summary')
local terminal = require('ramet.terminal')
local text = require('ramet.text')
local window = require('ramet.window')

local M = {}

---@async
---@param session ramet.Session
---@param call ramet.Call
local function resume(session, call)
  refusals.request('pty/resume', { id = session.id })
  state.load_sessions()
  terminal.open(state.session(session.id) or session, call.layout)
end

---@async
---@param session ramet.Session
---@param call ramet.Call
local function show(session, call)
  if session.state ~= 'interrupted' then
    return terminal.open(session, call.layout)
  end
  ask.decide(text.session(session) .. ' was interrupted', {}, { { 'Resume it' } })
  resume(session, call)
end

--- The folder for a new session: the named worktree's, else the editor's.
---@async
---@param call ramet.Call
---@return string
local function folder(call)
  state.refresh()
  return state.repo and pick.worktree(call, 'Start it in').path or state.folder
end

---@async
---@param params table
---@param call ramet.Call
local function spawn(params, call)
  params.attach = false
  terminal.open(refusals.request('pty/spawn', params), call.layout)
end

--- The sessions that are not closed, in the order that every editor shares.
---@async
---@return ramet.Session[]
local function tabs()
  client.connect()
  state.load_sessions()
  return vim.tbl_filter(function(session)
    return not session.closed
  end, state.sessions)
end

---@async
---@param call ramet.Call
---@param step 1|-1
local function cycle(call, step)
  local sessions = tabs()
  if #sessions == 0 then
    async.fail('There is no session')
  end
  local shown = terminal.window()
  local id = shown and vim.b[vim.api.nvim_win_get_buf(shown)].ramet_session
  local index = step == 1 and 0 or 1
  for position, session in ipairs(sessions) do
    index = session.id == id and position or index
  end
  terminal.open(sessions[(index + step - 1) % #sessions + 1], call.layout)
end

---@async
---@param call ramet.Call
function M.open(call)
  show(pick.session(call, 'Open'), call)
end

--- Hides the session in this tab page, or shows the one that was last open in this worktree.
---@async
---@param call ramet.Call
function M.toggle(call)
  local shown = terminal.window()
  if shown then
    return window.close(shown)
  end
  state.refresh()
  local current = state.current()
  local layout = current and client.try('layout/get', { path = current.path })
  show(state.session(layout and layout.activeSession) or pick.session(call, 'Open', nil, true), call)
end

---@async
---@param call ramet.Call
function M.next(call)
  cycle(call, 1)
end

---@async
---@param call ramet.Call
function M.previous(call)
  cycle(call, -1)
end

--- Opens the next session that needs the user: those that wait come before those that are done.
---@async
---@param call ramet.Call
function M.attention(call)
  client.connect()
  state.load_sessions()
  local best, best_rank = nil, 0
  for _, session in ipairs(state.sessions) do
    local standing = summary.standing(session)
    local rank = standing == 'waiting' and (session.unseen and 3 or 1) or standing == 'done' and 2 or 0
    if rank > best_rank and session.id ~= vim.b.ramet_session then
      best, best_rank = session, rank
    end
  end
  if best then
    show(best, call)
  else
    message.brief('No other session needs you')
  end
end

---@async
---@param call ramet.Call
function M.agent(call)
  local cwd = folder({ flags = {}, worktree = call.worktree, sessions = call.sessions })
  local names = call.argument and { call.argument } or pick.agents()
  spawn({ cwd = cwd, agent = #names == 1 and names[1] or ask.select('Agent', names) }, call)
end

---@async
---@param call ramet.Call
function M.shell(call)
  spawn({ cwd = folder(call) }, call)
end

---@async
---@param call ramet.Call
function M.rename(call)
  local session = pick.session(call, 'Rename')
  client.request('pty/rename', { id = session.id, name = call.text or ask.input('Name', text.line(session.name)) })
end

--- Hides a session in every editor. It runs on.
---@async
---@param call ramet.Call
function M.close(call)
  local session = pick.session(call, 'Close', function(each)
    return not each.closed
  end)
  client.request('pty/close', { id = session.id })
  terminal.discard(session.id)
end

---@async
---@param call ramet.Call
function M.resume(call)
  resume(
    pick.session(call, 'Resume', function(session)
      return not state.is_running(session)
    end),
    call
  )
end

---@async
---@param call ramet.Call
function M.kill(call)
  local session = pick.session(call, 'Kill')
  local queued = vim.tbl_map(function(item)
    return item.text
  end, client.request('queue/list', { id = session.id }).items)
  if not call.bang and (session.state ~= 'exited' or #queued > 0) then
    local question = state.is_running(session) and 'End %s and everything that it started?'
      or 'Delete %s, which then cannot be resumed?'
    local details = text.section(('Its queue goes with it, %s:'):format(text.count(#queued, 'prompt')), queued)
    ask.decide(question:format(text.session(session)), details, { { 'Kill it' } })
  end
  client.request('pty/kill', { id = session.id })
end

---@async
---@param call ramet.Call
function M.explain(call)
  local session = pick.session(call, 'Explain')
  local why = client.request('pty/explain', { id = session.id })
  local heading = text.line(('%s is %s: %s'):format(text.session(session), why.state, why.reason))
  window.page('explain', vim.list_extend({ heading }, text.section('Evidence:', why.evidence)))
end

return M
