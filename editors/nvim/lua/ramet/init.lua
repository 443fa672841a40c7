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

--- Connects if the user would want to hear of agents here, or has a file open that a merge could take away.
---@return boolean connecting
local function connect_if_wanted()
  local config = require('ramet.config').get()
  if not config.autostart or vim.list_contains({ 'gitcommit', 'gitrebase' }, vim.bo.filetype) then
    return false
  end
  local in_repository = vim.fs.root(vim.fn.getcwd(), '.git') ~= nil
    or vim.iter(vim.api.nvim_list_bufs()):any(function(buffer)
      local name = vim.api.nvim_buf_get_name(buffer)
      return vim.bo[buffer].buftype == ''
        and vim.startswith(name, '/')
        and vim.fs.root(vim.fn.resolve(name), '.git') ~= nil
    end)
  if not in_repository or vim.fn.executable(config.cmd[1]) == 0 then
    return false
  end
  require('ramet.events').listen()
  require('ramet.async').run(require('ramet.client').connect)
  return true
end

--- Connects now, or as soon as Neovim enters a repository or opens a file in one.
---@private
function M.autostart()
  if not connect_if_wanted() then
    vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'BufWritePost', 'DirChanged' }, {
      desc = 'Connect to ramet in a git repository',
      group = vim.api.nvim_create_augroup('ramet.autostart', {}),
      callback = function()
        vim.api.nvim_clear_autocmds({ group = 'ramet.autostart' })
        vim.schedule(M.autostart)
      end,
    })
  end
end

return M
