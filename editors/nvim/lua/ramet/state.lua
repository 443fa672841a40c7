--- The latest copy of the server's lists, and where in them the editor stands.
local async = require('ramet.async')
local client = require('ramet.client')
local config = require('ramet.config')

local M = {}

---@type string The editor's folder. It is kept, because a cleanup renames the process's own into the trash.
M.folder = vim.fn.getcwd()
---@type string? The main checkout of that folder's repository.
M.repo = nil
---@type string?
M.default_branch = nil
---@type ramet.Error? Why there is no repository.
M.problem = nil
---@type ramet.Worktree[]
M.worktrees = {}
---@type ramet.Session[]
M.sessions = {}

--- Fires a `User` event.
---@param event string
---@param data? table
function M.emit(event, data)
  vim.api.nvim_exec_autocmds('User', { pattern = event, data = data, modeline = false })
end

function M.locate()
  M.folder = config.get().root or vim.fn.getcwd()
end

--- Whether the editor can open the files in one of the server's folders.
---@param folder string
---@return boolean
function M.is_local(folder)
  return not config.get().root and vim.fn.isdirectory(folder) == 1
end

--- The innermost worktree that holds `path`.
---@param path string
---@param worktrees? ramet.Worktree[] Default: those of the editor's repository.
---@return ramet.Worktree?
function M.owner(path, worktrees)
  local found ---@type ramet.Worktree?
  for _, worktree in ipairs(worktrees or M.worktrees) do
    if vim.startswith(path .. '/', worktree.path .. '/') and #worktree.path > #(found and found.path or '') then
      found = worktree
    end
  end
  return found
end

--- The worktree that the editor is in. On another machine, it is the one that the server remembers.
---@return ramet.Worktree?
function M.current()
  if not config.get().root then
    return M.owner(M.folder)
  end
  return vim.iter(M.worktrees):find(function(worktree)
    return worktree.isCurrent
  end)
end

--- The worktree of the editor's repository whose folder is exactly `path`.
---@param path string?
---@return ramet.Worktree?
function M.worktree(path)
  for _, worktree in ipairs(M.worktrees) do
    if worktree.path == path then
      return worktree
    end
  end
end

---@param id string?
---@return ramet.Session?
function M.session(id)
  return vim.iter(M.sessions):find(function(session)
    return session.id == id
  end)
end

---@param session ramet.Session
---@return boolean
function M.is_running(session)
  return session.state ~= 'exited' and session.state ~= 'interrupted'
end

--- Makes a loader that ignores a reply which a later one has overtaken.
---@param fetch async fun(): any, ramet.Error?
---@param apply fun(result: any, err?: ramet.Error)
---@return async fun()
local function loader(fetch, apply)
  local asked, applied = 0, 0
  ---@async
  return function()
    asked = asked + 1
    local number = asked
    local result, err = fetch()
    if number > applied and client.is_connected() then
      applied = number
      apply(result, err)
      M.emit('RametChanged')
    end
  end
end

---@type fun(gone: ramet.Worktree, before: ramet.Worktree[]) Called for each worktree that has left the list.
M.on_removed = function() end

M.load_worktrees = loader(function()
  return client.try('worktree/list', { repo = M.owner(M.folder) and M.repo or M.folder })
end, function(list, err)
  local before = list and list.repo == M.repo and M.worktrees or {}
  list = list or { worktrees = {} }
  M.repo, M.default_branch, M.worktrees, M.problem = list.repo, list.defaultBranch, list.worktrees, err
  for _, worktree in ipairs(before) do
    if not M.worktree(worktree.path) then
      M.on_removed(worktree, before)
    end
  end
end)

M.load_sessions = loader(function()
  return client.try('pty/list')
end, function(list)
  M.sessions = list and list.sessions or M.sessions
end)

M.follow_worktrees, M.follow_sessions = async.coalesce(M.load_worktrees), async.coalesce(M.load_sessions)

--- Connects if need be, and brings both lists up to date.
---@async
function M.refresh()
  client.connect()
  M.load_worktrees()
  M.load_sessions()
end

--- Returns the repository with its list up to date, or ends the flow.
---@async
---@return string repo
function M.require_repo()
  client.connect()
  M.load_worktrees()
  return M.repo or error(M.problem or { message = 'The connection to ramet dropped' })
end

return M
