--- Tells the user, and their autocommands, what sessions and the connection are doing.
local async = require('ramet.async')
local client = require('ramet.client')
local config = require('ramet.config')
local message = require('ramet.message')
local state = require('ramet.state')
local summary = require('ramet.summary')
local terminal = require('ramet.terminal')
local text = require('ramet.text')

local M = {}

local REMARK_DELAY_MS = 300

local levels = vim.log.levels
local outcomes = { completed = 'is done', failed = 'has failed', cancelled = 'was interrupted' }
--- By LSP's MessageType.
local message_levels = { levels.ERROR, levels.WARN, levels.INFO }

---@param event string
---@param params {id: string} The notification's.
---@param news? string
---@param level? integer
local function announce(event, params, news, level)
  state.follow_sessions(function()
    local session = state.session(params.id)
    if not session then
      return
    end
    state.emit(event, vim.tbl_extend('keep', { session = session }, params))
    if news and config.get().notify and terminal.focused() ~= session.id then
      message.news(('%s %s'):format(text.session(session), news), level)
    end
  end)
end

--- Says what happened while the editor was away.
---@async
---@param again boolean
local function catch_up(again)
  state.load_sessions()
  local now = summary.get()
  local count = config.get().notify and now.waiting + now.done or 0
  if count > 0 then
    local lead = again and 'Reconnected to ramet' or 'ramet'
    message.brief(('%s: %s for you (:Ramet attention)'):format(lead, text.count(count, 'session')))
  elseif again and now.connected then
    message.brief('Reconnected to ramet')
  end
end

--- The remarks that wait for requests to end, and the highest of their levels.
---@type { lines: string[], level: integer }?
local held

local function show_held()
  vim.defer_fn(function()
    if #client.pending() > 0 then
      show_held()
    elseif held then
      local lines, level = held.lines, held.level
      held = nil
      message.show(table.concat(lines, '\n'), level)
    end
  end, REMARK_DELAY_MS)
end

--- Shows a remark on a request once that has ended, since its outcome would replace the remark on the command line.
--- Several are shown together, for the same reason.
---@param remark string
---@param level? integer
function M.afterwards(remark, level)
  if not held then
    held = { lines = {}, level = levels.INFO }
    show_held()
  end
  table.insert(held.lines, remark)
  held.level = math.max(held.level, level or levels.INFO)
end

function M.listen()
  local dropped = false
  client.on('connected', function()
    async.run(catch_up, dropped)
  end)
  client.on('disconnected', function()
    dropped = true
    if vim.v.exiting == vim.NIL then
      message.brief('Lost the connection to ramet; reconnecting', levels.WARN)
    end
  end)
  client.on('pty/state', function(change)
    if change.state == 'waiting' then
      local news = change.question and 'is waiting: ' .. change.question or 'is waiting for you'
      announce('RametWaiting', change, news, levels.WARN)
    end
  end)
  client.on('pty/done', function(turn)
    announce('RametDone', turn, outcomes[turn.outcome], turn.outcome == 'failed' and levels.WARN or nil)
  end)
  client.on('pty/exit', function(exit)
    announce('RametExit', exit)
  end)
  client.on('window/showMessage', function(params)
    M.afterwards(params.message, message_levels[params.type])
  end)
end

return M
