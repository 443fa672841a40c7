--- `:checkhealth ramet`.
local async = require('ramet.async')
local client = require('ramet.client')
local config = require('ramet.config')
local events = require('ramet.events')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

local TIMEOUT_MS = 15000

--- Runs a flow to its end. A health check is the one place where waiting is expected.
---@param flow async fun(): any
---@return boolean ok
---@return any result Or the error.
local function wait_for(flow)
  local outcome ---@type [boolean, any]?
  async.run(function()
    outcome = { pcall(flow) }
  end)
  vim.wait(TIMEOUT_MS, function()
    return outcome ~= nil
  end)
  outcome = outcome or { false, { message = 'The server did not answer in time' } }
  return outcome[1], outcome[2]
end

--- Reports the outcome of a request, and returns its result if it has one.
---@param method string
---@param params? table
---@return any
local function request(method, params)
  local ok, result = wait_for(function()
    return client.request(method, params)
  end)
  if not ok then
    vim.health.error(result.message, result.data and result.data.hint)
  end
  return ok and result or nil
end

---@param cmd string[]
---@return boolean
local function check_server(cmd)
  local ok, err = wait_for(client.connect)
  if not ok then
    local printed = vim.fn.executable(cmd[1]) == 1 and vim.system(cmd, { detach = true }):wait(TIMEOUT_MS).stderr or ''
    vim.health.error(err.message, printed ~= '' and vim.trim(printed) or err.data and err.data.hint)
    return false
  end
  local status = request('ramet/status')
  if status then
    vim.health.ok(('ramet %s, protocol %d, daemon %d'):format(status.version, client.PROTOCOL, status.pid))
    vim.health.info('Log: ' .. (status.logFile or 'none'))
    vim.iter(status.notices or {}):each(vim.health.warn)
  end
  return status ~= nil
end

local function check_project()
  wait_for(state.refresh)
  if state.repo then
    vim.health.ok(('%s, with %s'):format(state.repo, text.count(#state.worktrees, 'worktree')))
  elseif state.problem then
    vim.health.warn(state.problem.message, state.problem.data and state.problem.data.hint)
  end
  local settings = request('config/get', { repo = state.repo })
  if settings and #settings.untrusted > 0 then
    vim.health.warn('.ramet.toml has commands that wait for approval', 'Run :Ramet trust')
  end
  local profiles, installed = settings and request('agent/list', { repo = state.repo }), {}
  for _, agent in ipairs(profiles and profiles.agents or {}) do
    table.insert(installed, agent.installed and agent.name or nil)
  end
  if #installed > 0 then
    vim.health.ok('Agents: ' .. table.concat(installed, ', '))
  elseif profiles then
    vim.health.warn(
      "No agent is on the server's PATH",
      'Install one, or add an [agents.NAME] profile with :Ramet settings'
    )
  end
end

function M.check()
  vim.health.start('ramet')
  local problem = config.problem()
  if problem then
    return vim.health.error(problem, 'See :help ramet-config')
  end
  local cmd = config.get().cmd
  vim.health.info('Command: ' .. table.concat(cmd, ' '))
  events.listen()
  if check_server(cmd) then
    check_project()
  end
end

return M
