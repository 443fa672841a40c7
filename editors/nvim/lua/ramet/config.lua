--- The user's options, read from `vim.g.ramet` at each use.
local M = {}

---@alias ramet.Layout 'split'|'vsplit'|'float'|'tab'

---@class ramet.Options
---@field cmd? string[] The server's command.
---@field root? string The repository's folder on the server's machine, where that is another one.
---@field autostart? boolean Connect when Neovim starts inside a git repository.
---@field layout? ramet.Layout Where terminals open.
---@field notify? boolean Tell of sessions that are done or waiting.

---@class ramet.Config : ramet.Options
---@field cmd string[]
---@field layout ramet.Layout

---@type ramet.Config
local defaults = { cmd = { 'ramet', 'serve' }, autostart = true, layout = 'vsplit', notify = true }

---@param name type
---@return fun(value: any): boolean
local function of_type(name)
  return function(value)
    return type(value) == name
  end
end

---@type table<string, [string, fun(value: any): boolean]>
local rules = {
  cmd = {
    'a list of strings',
    function(value)
      return vim.islist(value) and #value > 0 and vim.iter(value):all(of_type('string'))
    end,
  },
  root = {
    'an absolute path',
    function(value)
      return type(value) == 'string' and vim.startswith(value, '/')
    end,
  },
  autostart = { 'true or false', of_type('boolean') },
  layout = {
    '"split", "vsplit", "float" or "tab"',
    function(value)
      return vim.list_contains({ 'split', 'vsplit', 'float', 'tab' }, value)
    end,
  },
  notify = { 'true or false', of_type('boolean') },
}

--- What is wrong with the options, if anything.
---@return string?
function M.problem()
  local options = vim.g.ramet or {}
  if type(options) ~= 'table' then
    return 'vim.g.ramet must be a table'
  end
  for key, value in vim.spairs(options) do
    local rule = rules[key]
    if not rule then
      return ('vim.g.ramet.%s is not an option'):format(key)
    elseif not rule[2](value) then
      return ('vim.g.ramet.%s must be %s'):format(key, rule[1])
    end
  end
end

--- The options in force. Bad ones give the defaults here, and stop every command and connection.
---@return ramet.Config
function M.get()
  return M.problem() and defaults or vim.tbl_extend('force', defaults, vim.g.ramet or {})
end

return M
