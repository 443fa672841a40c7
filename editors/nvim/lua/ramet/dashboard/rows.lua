--- What the dashboard says: the state as rows of highlighted text.
local client = require('ramet.client')
local state = require('ramet.state')
local summary = require('ramet.summary')
local text = require('ramet.text')

local M = {}

---@alias ramet.Chunk [string, string?] Text and its highlight group.

---@class ramet.Row
---@field chunks ramet.Chunk[]
---@field key? string Names it from one drawing to the next, so that the cursor stays on it.
---@field worktree? ramet.Worktree
---@field session? ramet.Session
---@field item? ramet.QueueItem

--- What only the dashboard shows, and so fetches only while it is open.
---@class ramet.Extras
---@field conflicts ramet.Conflict[]
---@field queues table<string, ramet.Queue> By session id.

local MAX_COLUMN = 40
local groups = { waiting = 'RametWaiting', done = 'RametDone', working = 'RametWorking', offline = 'RametConflict' }
local marks = { waiting = '?', done = '✓', working = '●' }

---@param label string
---@param width integer
---@return string
local function pad(label, width)
  return label .. (' '):rep(width - vim.api.nvim_strwidth(label))
end

---@param worktree ramet.Worktree
---@param conflicts ramet.Conflict[]
---@return ramet.Chunk[]
local function facts(worktree, conflicts)
  local chunks = {}
  ---@param fact? string|false
  ---@param group string
  local function add(fact, group)
    if fact then
      table.insert(chunks, { '  ' .. text.line(fact), group })
    end
  end
  local request = worktree.pullRequest
  add(worktree.dirty and 'dirty', 'RametDirty')
  if worktree.unrelated then
    add(worktree.unrelated, 'RametWaiting')
  else
    add(worktree.ahead > 0 and '↑' .. worktree.ahead, 'RametMuted')
    add(worktree.behind > 0 and '↓' .. worktree.behind, 'RametMuted')
  end
  add(worktree.operation and worktree.operation .. ' in progress', 'RametWaiting')
  add(worktree.locked and 'locked', 'RametMuted')
  add(worktree.broken and 'broken', 'RametConflict')
  add(worktree.pushed ~= nil and (worktree.pushed and 'pushed' or 'not pushed'), 'RametMuted')
  add(request and ('%s %s'):format(request.number and '#' .. request.number or 'PR', request.state), 'RametMuted')
  local others = {}
  for _, conflict in ipairs(conflicts) do
    local first, second = unpack(conflict.branches)
    local other = first == worktree.branch and second or second == worktree.branch and first
    if other then
      table.insert(others, other)
    end
  end
  add(#others > 0 and 'conflicts with ' .. table.concat(others, ', '), 'RametConflict')
  return chunks
end

---@param rows ramet.Row[]
---@param session ramet.Session
---@param label string
---@param queue? ramet.Queue
local function add_session(rows, session, label, queue)
  local standing = summary.standing(session)
  local group = groups[standing] or 'RametMuted'
  local chunks = {
    { ('    %s '):format(marks[standing] or '·'), group },
    { label, session.closed and 'RametMuted' or nil },
    { '  ' .. text.status(session), group },
    { session.closed and '  closed' or '', 'RametMuted' },
    { queue and queue.paused and #queue.items > 0 and '  queue paused' or '', 'RametWaiting' },
    { session.question and '  ' .. text.line(session.question) or '' },
  }
  table.insert(rows, { key = session.id, session = session, chunks = chunks })
  for position, item in ipairs(queue and queue.items or {}) do
    local line = ('        %d. %s'):format(position, text.clip(item.text, 100))
    table.insert(
      rows,
      { key = session.id .. '/' .. item.itemId, session = session, item = item, chunks = { { line, 'RametMuted' } } }
    )
  end
end

---@return ramet.Row
local function heading()
  local chunks = { { text.line(vim.fs.basename(state.repo or state.folder)), 'RametTitle' } }
  for _, count in ipairs(summary.counts()) do
    table.insert(chunks, { '  ' .. count[1], groups[count[2]] })
  end
  table.insert(chunks, { '  g? for help', 'RametMuted' })
  return { chunks = chunks }
end

---@param session ramet.Session
---@return boolean
local function is_here(session)
  return state.worktree(session.worktree) ~= nil
end

--- The width of the column of names.
---@return integer
local function name_width()
  local width = 12
  for _, worktree in ipairs(state.worktrees) do
    width = math.max(width, vim.api.nvim_strwidth(text.worktree(worktree)))
  end
  for _, session in ipairs(state.sessions) do
    width = math.max(width, vim.api.nvim_strwidth(is_here(session) and session.name or text.session(session)) + 4)
  end
  return math.min(width, MAX_COLUMN)
end

---@param extras ramet.Extras
---@return ramet.Row[]
function M.build(extras)
  local rows = { heading(), { chunks = {} } }
  local width, current = name_width(), state.current()
  for _, worktree in ipairs(state.worktrees) do
    local name =
      { { worktree == current and '@ ' or '  ', 'RametKey' }, { pad(text.worktree(worktree), width), 'RametBranch' } }
    table.insert(
      rows,
      { key = worktree.path, worktree = worktree, chunks = vim.list_extend(name, facts(worktree, extras.conflicts)) }
    )
    for _, session in ipairs(state.sessions) do
      if session.worktree == worktree.path then
        add_session(rows, session, pad(text.line(session.name), width - 4), extras.queues[session.id])
      end
    end
  end
  for _, line in ipairs(state.problem and text.error(state.problem) or {}) do
    table.insert(rows, { chunks = { { '  ' .. line, 'RametMuted' } } })
  end

  local elsewhere = vim.tbl_filter(function(session)
    return not is_here(session)
  end, state.sessions)
  local place ---@type string?
  for _, session in
    ipairs(vim.fn.sort(elsewhere, function(a, b)
      return vim.stricmp(a.repo or a.cwd, b.repo or b.cwd)
    end))
  do
    if place ~= (session.repo or session.cwd) then
      place = session.repo or session.cwd
      vim.list_extend(
        rows,
        { { chunks = {} }, { chunks = { { text.line(vim.fn.fnamemodify(place, ':~')), 'RametTitle' } } } }
      )
    end
    add_session(rows, session, pad(text.session(session), width - 4), extras.queues[session.id])
  end
  if client.is_connected() and #state.worktrees == 1 and #state.sessions == 0 then
    local hint = '  t starts an agent on a task in a worktree of its own, and n makes a worktree for you.'
    vim.list_extend(rows, { { chunks = {} }, { chunks = { { hint, 'RametMuted' } } } })
  end
  return rows
end

return M
