--- The public interface. See `:help ramet-api`.
local M = {}

--- Optional: the same as setting `vim.g.ramet`.
---@param options? ramet.Options
function M.setup(options)
  vim.g.ramet = options
end

--- The current branch and the sessions' states, for `%{%...%}` in 'statusline'. Empty until connected.
---@return string
function M.statusline()
  return package.loaded['ramet.state'] and require('ramet.summary').statusline() or ''
end

--- The same facts as data.
---@return ramet.Summary
function M.status()
  return require('ramet.summary').get()
end

--- Connects if the user would want to hear of agents here.
---@private
function M.autostart()
  local config = require('ramet.config').get()
  local editing_for_git = vim.tbl_contains({ 'gitcommit', 'gitrebase' }, vim.bo.filetype)
  if
    config.autostart
    and not editing_for_git
    and vim.fn.executable(config.cmd[1]) == 1
    and vim.fs.root(vim.fn.getcwd(), '.git')
  then
    require('ramet.events').listen()
    require('ramet.async').run(require('ramet.client').connect)
  end
end

return M
