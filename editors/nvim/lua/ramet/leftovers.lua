--- Keeps `:write` from making the folder of a removed worktree again. Many set-ups create missing folders on writing,
--- which would put the edit where nobody looks for it, and in the way of undo.
local client = require('ramet.client')
local documents = require('ramet.documents')
local message = require('ramet.message')

local M = {}

---@class (private) ramet.Origin
---@field path string The buffer's file.
---@field folder? string The linked worktree that held the file when it was opened.
---@field guard? integer The autocommand that stands in for writing.

local origins = {} ---@type table<integer, ramet.Origin> By buffer.

---@param buffer integer
---@param folder string
---@return integer autocmd
local function guard(buffer, folder)
  return vim.api.nvim_create_autocmd('BufWriteCmd', {
    buffer = buffer,
    callback = function(event)
      if vim.startswith(vim.fn.resolve(event.match), folder .. '/') and not vim.uv.fs_stat(folder) then
        return message.error({
          message = ('Not written: the worktree %s has been removed'):format(vim.fs.basename(folder)),
          data = { hint = ':Ramet history brings it back, and :saveas keeps the text elsewhere.' },
        })
      end
      vim.cmd(('write%s %s %s'):format(vim.v.cmdbang == 1 and '!' or '', vim.v.cmdarg, vim.fn.fnameescape(event.match)))
    end,
  })
end

---@param buffer integer
local function check(buffer)
  local path, origin = documents.path(buffer), origins[buffer]
  local stranded = origin and origin.path == path and origin.folder and not vim.uv.fs_stat(origin.folder)
  if stranded then
    origin.guard = origin.guard or guard(buffer, origin.folder)
    return
  elseif origin and origin.guard then
    vim.api.nvim_del_autocmd(origin.guard)
  end
  local root = path and vim.fs.root(path, '.git')
  local is_linked = root and vim.fn.filereadable(root .. '/.git') == 1
  origins[buffer] = path and { path = path, folder = is_linked and root or nil }
end

local function check_all()
  vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(check)
end

---@param group integer
function M.listen(group)
  vim.api.nvim_create_autocmd({ 'BufEnter', 'BufReadPost', 'BufFilePost' }, {
    group = group,
    callback = function(event)
      check(event.buf)
    end,
  })
  vim.api.nvim_create_autocmd('BufWipeout', {
    group = group,
    callback = function(event)
      origins[event.buf] = nil
    end,
  })
  client.on('worktree/changed', check_all)
  client.on('connected', check_all)
  check_all()
end

return M
