--- Who needs the user, in numbers and as a status line.
local client = require('ramet.client')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

---@class ramet.Summary
---@field connected boolean
---@field branch? string
---@field waiting integer
---@field done integer Sessions that have finished since the user last looked.
---@field working integer

--- What a session counts as. One that is done counts only until it has been looked at.
---@param session ramet.Session
---@return 'waiting'|'done'|'working'|nil
function M.standing(session)
  if session.state == 'waiting' or session.state == 'working' then
    return session.state --[[@as 'waiting'|'working']]
  end
  return session.unseen and 'done' or nil
end

---@return ramet.Summary
function M.get()
  local current = state.current()
  local summary = {
    connected = client.is_connected(),
    branch = current and text.worktree(current),
    waiting = 0,
    done = 0,
    working = 0,
  }
  for _, session in ipairs(state.sessions) do
    local standing = M.standing(session)
    if standing then
      summary[standing] = summary[standing] + 1
    end
  end
  return summary
end

--- Such as `{ {'1 waiting', 'waiting'}, {'2 working', 'working'} }`.
---@return [string, string][]
function M.counts()
  local summary = M.get()
  if not summary.connected then
    return { { 'offline', 'offline' } }
  end
  local counts = {}
  for _, standing in ipairs({ 'waiting', 'done', 'working' }) do
    if summary[standing] > 0 then
      table.insert(counts, { ('%d %s'):format(summary[standing], standing), standing })
    end
  end
  return counts
end

---@return string
function M.statusline()
  local current = state.current()
  if not current and #state.sessions == 0 then
    return ''
  end
  -- A branch may be named `%{system('...')}`.
  local parts = { current and (text.worktree(current):gsub('%%', '%%%%')) }
  for _, count in ipairs(M.counts()) do
    table.insert(parts, count[1])
  end
  return table.concat(parts, ' · ')
end

return M
