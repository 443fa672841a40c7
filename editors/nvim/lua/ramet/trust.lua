--- Asks the user to approve what a repository's `.ramet.toml` would run.
local ask = require('ramet.ask')
local client = require('ramet.client')
local text = require('ramet.text')

local M = {}

--- Shows what waits for approval and approves exactly that, or ends the flow.
---@async
---@param repo? string
---@return boolean approved False if nothing was waiting.
function M.approve(repo)
  local settings = client.request('config/get', { repo = repo })
  if #settings.untrusted == 0 then
    return false
  end
  local details = text.section(('%s would run or use:'):format(text.line(settings.repoFile)), settings.untrusted)
  ask.decide("Trust this repository's .ramet.toml?", details, { { 'Trust it, until it changes' } })
  client.request('project/trust', { repo = repo, digest = settings.digest })
  return true
end

return M
