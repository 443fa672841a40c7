--- Subcommands that start agents in worktrees of their own. The editor stays where it is.
local ask = require('ramet.ask')
local client = require('ramet.client')
local compose = require('ramet.compose')
local excerpt = require('ramet.excerpt')
local message = require('ramet.message')
local pick = require('ramet.pick')
local refusals = require('ramet.refusals')
local state = require('ramet.state')
local text = require('ramet.text')
local worktrees = require('ramet.actions.worktrees')

local M = {}

local BRANCH_WORDS = 5

---@param prompt string
---@return string
local function suggest_branch(prompt)
  local words = vim.iter(prompt:match('[^\n]*'):lower():gmatch('[a-z0-9]+')):take(BRANCH_WORDS):totable()
  return table.concat(words, '-')
end

--- One agent, or several to compare.
---@async
---@return string[]
local function choose_agents()
  local installed = pick.agents()
  if #installed == 1 then
    return installed
  end
  local several, start = 'Several, to compare…', 'Start'
  local first = ask.select('Agent', vim.list_extend(vim.list_slice(installed), { several }))
  local chosen = first ~= several and { first } or { ask.select('First agent', installed) }
  while first == several do
    local another = ask.select(table.concat(chosen, ', ') .. ' and', vim.list_extend({ start }, installed))
    if another == start then
      break
    end
    table.insert(chosen, another)
  end
  return chosen
end

---@param started {tasks: {session: ramet.Session}[]}
local function report(started)
  local names = vim.tbl_map(function(task)
    return text.session(task.session)
  end, started.tasks)
  message.brief('Started ' .. table.concat(names, ', '))
end

---@async
---@param call ramet.Call
function M.task(call)
  local repo = worktrees.align()
  local flags = call.flags

  ---@async
  ---@param prompt string
  local function start(prompt)
    report(refusals.request('task/start', {
      -- In a monorepo, the agent starts in the subfolder that matches this one.
      repo = state.owner(state.folder) and state.folder or repo,
      branch = call.argument or ask.input('Branch', suggest_branch(prompt)),
      agents = flags.agent or choose_agents(),
      prompt = prompt ~= '' and prompt or nil,
      base = flags.base and flags.base[1],
      sparse = flags.sparse,
    }))
  end

  if call.text and not flags.edit then
    compose.deliver('task', excerpt.prompt(call), start)
  else
    client.post('worktree/prepare', { repo = repo })
    compose.write({ kind = 'task', title = 'Prompt for a new task', text = excerpt.prompt(call) }, start)
  end
end

--- Starts a task whose set-up hook failed, with the prompt that the server kept.
---@async
---@param call ramet.Call
function M.retry(call)
  local _, target = pick.worktree(call, 'Retry the task in', pick.is_linked)
  report(refusals.request('task/retry', target))
end

return M
