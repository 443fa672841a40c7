--- Moves the editor from one worktree to another: working folders, buffers, cursors and language servers.
local async = require('ramet.async')
local documents = require('ramet.documents')
local notices = require('ramet.notices')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

--- Gives a path's counterpart in the new worktree, or nil for a path outside the old one.
---@alias ramet.Relocate fun(path: string): string?

---@class (private) ramet.Arrival What a buffer inherits when it is first shown.
---@field cursor [integer, integer]
---@field servers vim.lsp.ClientConfig[]

local arrivals = {} ---@type table<integer, ramet.Arrival>

---@param relocate ramet.Relocate
---@param fallback string For a subfolder that the new worktree lacks.
local function move_folders(relocate, fallback)
  local global = (vim.fn.haslocaldir() == 0 and vim.fn.haslocaldir(-1) == 0) and state.folder or vim.fn.getcwd(-1, -1)
  local steps = { { 'global', global, vim.api.nvim_get_current_win() } }
  -- `:cd` and `:tcd` clear the narrower scopes, so every one is set again, widest first.
  for _, tab in ipairs(vim.fn.gettabinfo()) do
    if vim.fn.haslocaldir(-1, tab.tabnr) == 1 then
      table.insert(steps, { 'tabpage', vim.fn.getcwd(-1, tab.tabnr), tab.windows[1] })
    end
    for number, window in ipairs(tab.windows) do
      if vim.fn.haslocaldir(number, tab.tabnr) == 1 then
        table.insert(steps, { 'window', vim.fn.getcwd(number, tab.tabnr), window })
      end
    end
  end
  local affected = vim.iter(steps):any(function(step)
    return relocate(step[2]) ~= nil
  end)
  local problem ---@type string?
  for _, step in ipairs(affected and steps or {}) do
    local scope, folder, window = unpack(step)
    local moved = relocate(folder)
    folder = moved and (vim.fn.isdirectory(moved) == 1 and moved or fallback) or folder
    if vim.fn.isdirectory(folder) == 1 then
      vim.api.nvim_win_call(window, function()
        -- Neovim cannot enter a folder whose name holds a variable that is set, such as $HOME.
        local ok, err = pcall(vim.fn.chdir, folder, scope)
        problem = not ok and err or problem
      end)
    end
  end
  state.locate()
  if problem then
    async.fail(problem)
  end
end

--- The buffer's language servers that nothing else would start for its counterpart, rooted in the new worktree.
---@param buffer integer
---@param relocate ramet.Relocate
---@return vim.lsp.ClientConfig[]
local function moved_servers(buffer, relocate)
  local configs = arrivals[buffer] and arrivals[buffer].servers or {}
  for _, server in ipairs(vim.lsp.get_clients({ bufnr = buffer })) do
    if not vim.lsp.is_enabled(server.name) then
      table.insert(configs, vim.tbl_extend('force', server.config, { name = server.name }))
    end
  end
  return vim
    .iter(configs)
    :map(function(config)
      local root = config.root_dir and relocate(config.root_dir)
      if root then
        config.root_dir, config.workspace_folders = root, nil
        config.cmd_cwd = config.cmd_cwd and (relocate(config.cmd_cwd) or config.cmd_cwd)
        return config
      end
    end)
    :totable()
end

--- Hidden buffers are not loaded until the user goes to them, so a switch costs the same with any number.
---@param buffer integer
---@param arrival ramet.Arrival
local function on_arrival(buffer, arrival)
  arrivals[buffer] = arrival
  vim.api.nvim_create_autocmd('BufWinEnter', {
    buffer = buffer,
    once = true,
    nested = true,
    callback = function()
      arrivals[buffer] = nil
      vim.fn.cursor(arrival.cursor[1], arrival.cursor[2] + 1)
      for _, config in ipairs(arrival.servers) do
        vim.lsp.start(config, { bufnr = buffer })
      end
    end,
  })
end

---@param old integer
---@param path string
---@param relocate ramet.Relocate
---@return integer? new Nil if a window refused it.
local function replace(old, path, relocate)
  local new = vim.fn.bufadd(path)
  vim.bo[new].buflisted = vim.bo[new].buflisted or vim.bo[old].buflisted
  if #vim.fn.win_findbuf(new) == 0 then
    local cursor = arrivals[old] and arrivals[old].cursor or vim.api.nvim_buf_get_mark(old, '"')
    on_arrival(new, { cursor = cursor, servers = moved_servers(old, relocate) })
  end
  for _, window in ipairs(vim.fn.win_findbuf(old)) do
    local view = vim.api.nvim_win_call(window, vim.fn.winsaveview)
    if not pcall(vim.api.nvim_win_set_buf, window, new) then
      return nil
    end
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview(view)
    end)
  end
  arrivals[old] = nil
  if vim.api.nvim_buf_is_valid(old) then
    vim.api.nvim_buf_delete(old, {})
  end
  return new
end

---@param relocate ramet.Relocate
---@return string[] stayed Why each buffer that stays does.
local function move_buffers(relocate)
  local stayed, alternate = {}, vim.fn.bufnr('#')
  local new_alternate = alternate ---@type integer?
  for buffer in vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_valid) do
    local path = documents.path(buffer)
    local target = path and relocate(path)
    if path and target and (vim.bo[buffer].buflisted or vim.api.nvim_buf_is_loaded(buffer)) then
      local reason = vim.bo[buffer].modified and 'modified' or vim.fn.filereadable(target) == 0 and 'not there'
      local new = not reason and replace(buffer, target, relocate) or nil
      if not new then
        table.insert(stayed, ('%s (%s)'):format(vim.fs.basename(path), reason or 'its window is fixed'))
      elseif buffer == alternate then
        new_alternate = new
      end
    end
  end
  if new_alternate and vim.api.nvim_buf_is_valid(new_alternate) then
    vim.fn.setreg('#', new_alternate)
  end
  return stayed
end

--- A modified buffer stays as it is, and so does one whose file the new worktree lacks.
---@param from ramet.Worktree
---@param to string
---@param worktrees ramet.Worktree[] All of them, since one may lie inside another.
---@return string note What stayed, as a sentence to append.
function M.move(from, to, worktrees)
  if from.path == to or not state.is_local(to) then
    return ''
  end
  ---@type ramet.Relocate
  local function relocate(path)
    local owner = state.owner(path, worktrees)
    return owner and owner.path == from.path and to .. path:sub(#from.path + 1) or nil
  end
  local was_there = relocate(state.folder)
  move_folders(relocate, to)
  local stayed = move_buffers(relocate)
  for _, server in ipairs(vim.lsp.get_clients()) do
    if server.root_dir and relocate(server.root_dir) and not next(server.attached_buffers) then
      server:stop()
    end
  end
  if was_there then
    state.emit('RametSwitched', { from = from.path, to = to })
  end
  return #stayed == 0 and '' or (' Left in %s: %s.'):format(text.worktree(from), table.concat(stayed, ', '))
end

--- Moves out of a worktree that has been removed, by this editor or by anything else.
---@param gone ramet.Worktree
---@param before ramet.Worktree[]
function M.leave(gone, before)
  local inside = state.owner(state.folder, before) == gone
  local refuge = not inside and state.current()
    or vim.iter(state.worktrees):find(function(worktree)
      return worktree.branch == gone.base and not worktree.broken
    end)
  local note = M.move(gone, refuge and refuge.path or state.repo or gone.path, before)
  if note ~= '' then
    notices.afterwards(vim.trim(note), vim.log.levels.WARN)
  end
end

--- Reloads the unmodified buffers whose files have changed under `folder`, as 'autoread' allows.
---@param folder string
function M.reload(folder)
  for buffer in vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded) do
    local path = vim.o.autoread and not vim.bo[buffer].modified and documents.path(buffer)
    if path and vim.startswith(path, folder .. '/') and vim.fn.filereadable(path) == 1 then
      vim.cmd('silent! checktime ' .. buffer)
    end
  end
end

return M
