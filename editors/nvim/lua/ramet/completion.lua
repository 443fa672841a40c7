--- Completion for `:Ramet`.
local async = require('ramet.async')
local client = require('ramet.client')
local cmdline = require('ramet.cmdline')
local commands = require('ramet.commands')
local events = require('ramet.events')
local state = require('ramet.state')

local M = {}

--- Completion must answer at once, so past this it gives the last answer that it had.
local PATIENCE_MS = 250

---@param items table[]
---@param field string
---@return string[]
local function pluck(items, field)
  return vim
    .iter(items)
    :map(function(item)
      return item[field]
    end)
    :totable()
end

---@type table<ramet.Kind, async fun(): string[]>
local sources = {
  worktree = function()
    state.require_repo()
    return pluck(state.worktrees, 'branch')
  end,
  branch = function()
    local branches = client.request('worktree/branches', { repo = state.require_repo() }).branches
    return pluck(
      vim.tbl_filter(function(branch)
        return not branch.worktree
      end, branches),
      'name'
    )
  end,
  ref = function()
    return vim.tbl_map(function(branch)
      return branch.remote and ('%s/%s'):format(branch.remote, branch.name) or branch.name
    end, client.request('worktree/branches', { repo = state.require_repo() }).branches)
  end,
  session = function()
    client.connect()
    state.load_sessions()
    return vim.list_extend(pluck(state.sessions, 'branch'), pluck(state.sessions, 'name'))
  end,
  agent = function()
    return pluck(client.request('agent/list', { repo = state.repo }).agents, 'name')
  end,
}

local cache = {} ---@type table<ramet.Kind, string[]>

---@param kind? ramet.Kind
---@param lead string
---@return string[]
local function values(kind, lead)
  if kind == 'folder' then
    return vim.fn.getcompletion(lead, 'dir')
  elseif not kind or not sources[kind] then
    return {}
  end
  events.listen()
  local answered = false
  async.run(function()
    local ok, names = pcall(sources[kind])
    cache[kind], answered = ok and names or {}, true
  end)
  vim.wait(PATIENCE_MS, function()
    return answered
  end, 1)
  return cache[kind] or {}
end

---@param lead string The word being typed.
---@param before string The words before it, after `:Ramet`.
---@return string[]
local function candidates(lead, before)
  if not before:find('%S') then
    return vim.tbl_keys(commands.all)
  end
  local name, call, problem = cmdline.parse(before)
  if problem or call.text then
    return {}
  end
  local command = commands.all[name]
  local flags = command.flags or {}
  local flag, value = lead:match('^%-%-([^=]+)=(.*)')
  if flag then
    return vim.tbl_map(function(each)
      return ('--%s=%s'):format(flag, each)
    end, values(flags[flag], value))
  elseif command.argument and not call.argument and not vim.startswith(lead, '-') then
    return values(command.argument, lead)
  end
  return vim
    .iter(flags)
    :map(function(each, kind)
      return '--' .. each .. (kind == 'switch' and '' or '=')
    end)
    :totable()
end

---@param lead string
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(lead, line)
  local before = line:sub(1, #line - #lead):match('Ra?m?e?t?!?%s(.*)') or ''
  local matches = vim
    .iter(candidates(lead, before))
    :map(function(candidate)
      local word = vim.fn.escape(candidate, ' \\')
      return vim.startswith(word, lead) and word or nil
    end)
    :totable()
  table.sort(matches)
  return vim.list.unique(matches)
end

return M
