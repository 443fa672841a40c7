--- Subcommands that give prompts to running agents: now, later, or to several at once.
local ask = require('ramet.ask')
local async = require('ramet.async')
local client = require('ramet.client')
local compose = require('ramet.compose')
local excerpt = require('ramet.excerpt')
local message = require('ramet.message')
local pick = require('ramet.pick')
local refusals = require('ramet.refusals')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

---@param sessions ramet.Session[]
---@return string
local function names(sessions)
  return table.concat(vim.tbl_map(text.session, sessions), ', ')
end

---@async
---@param sessions ramet.Session[]
---@param prompt string
local function enqueue(sessions, prompt)
  for _, session in ipairs(sessions) do
    client.request('queue/add', { id = session.id, text = prompt })
  end
  message.brief('Queued for ' .. names(sessions))
end

---@async
---@param sessions ramet.Session[]
---@param prompt string
local function send(sessions, prompt)
  local ids = vim.tbl_map(function(session)
    return session.id
  end, sessions)
  local later = {
    'Queue it instead',
    finish = function()
      enqueue(sessions, prompt)
    end,
  }
  local sent = refusals.request('pty/send', { ids = ids, text = prompt }, {
    busy = function()
      return vim.list_extend({ later }, vim.tbl_map(refusals.open_session, sessions))
    end,
  })
  if sent then
    message.brief('Sent to ' .. names(sessions))
  end
end

--- Takes the prompt from the call, or from a buffer if it has none or says `--edit`.
---@async
---@param call ramet.Call
---@param verb string
---@param sessions ramet.Session[]
---@param deliver async fun(sessions: ramet.Session[], prompt: string)
local function submit(call, verb, sessions, deliver)
  ---@async
  ---@param prompt string
  local function hand_over(prompt)
    if prompt == '' then
      return message.brief('The prompt is empty: nothing was sent')
    end
    deliver(sessions, prompt)
  end
  local prompt = excerpt.prompt(call)
  if prompt == '' or call.flags.edit then
    compose.write({ kind = 'prompt', title = ('%s %s'):format(verb, names(sessions)), text = prompt }, hand_over)
  else
    compose.deliver('prompt', prompt, hand_over)
  end
end

--- The sessions that a call names, else the nearest agent.
---@async
---@param call ramet.Call
---@param verb string
---@return ramet.Session[]
local function recipients(call, verb)
  local named = pick.named_sessions(call, pick.is_agent)
  return #named > 0 and named or { pick.session(call, verb, pick.is_agent, true) }
end

---@async
---@param call ramet.Call
function M.send(call)
  submit(call, 'Send to', recipients(call, 'Send to'), send)
end

---@async
---@param call ramet.Call
function M.queue(call)
  submit(call, 'Queue for', recipients(call, 'Queue for'), enqueue)
end

--- Sends to those named by `--to`, else to every agent in this repository that is not closed.
---@async
---@param call ramet.Call
function M.broadcast(call)
  local sessions = pick.named_sessions({ flags = call.flags }, pick.is_agent)
  if #sessions == 0 then
    sessions = vim.tbl_filter(function(session)
      return pick.is_agent(session) and not session.closed and session.repo == state.repo
    end, state.sessions)
  end
  if #sessions == 0 then
    async.fail('No agent is running in this repository', ':Ramet task and :Ramet agent start one.')
  end
  submit(call, 'Broadcast to', sessions, send)
end

--- Shows a session's queue, to take prompts off it or let it go on.
---@async
---@param call ramet.Call
function M.queued(call)
  local session = pick.session(call, 'The queue of', nil, true)
  local queue = client.request('queue/list', { id = session.id }) ---@type ramet.Queue
  if #queue.items == 0 and not queue.paused then
    return message.brief('Nothing is queued for ' .. text.session(session))
  end
  local choices = queue.paused and { { 'Let the paused queue go on', method = 'queue/resume' } } or {}
  for _, item in ipairs(queue.items) do
    table.insert(choices, { 'Remove: ' .. text.clip(item.text, 60), method = 'queue/remove', item = item.itemId })
  end
  table.insert(choices, { 'Remove all', method = 'queue/clear' })
  local choice = ask.decide('The queue of ' .. text.session(session), {}, choices)
  client.request(choice.method, { id = session.id, itemId = choice.item })
end

return M
