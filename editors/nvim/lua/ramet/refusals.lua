--- Sends a request that may be refused, and offers the way forward from each kind of refusal.
local ask = require('ramet.ask')
local async = require('ramet.async')
local client = require('ramet.client')
local documents = require('ramet.documents')
local state = require('ramet.state')
local terminal = require('ramet.terminal')
local text = require('ramet.text')
local trust = require('ramet.trust')

local M = {}

--- One thing that the user can do about a refusal.
---@class ramet.Way : ramet.Choice
---@field retry? table Sends the request again, with these params added.
---@field run? async fun() Comes first. Without `retry`, the flow ends after it.
---@field finish? async fun() Does the job in another way, so the flow goes on with no result.

---@alias ramet.Ways async fun(params: table, paths: string[], method: string): ramet.Way[]

--- After this long, the user may be typing something else.
local MOVED_ON_MS = 1000

--- The requests whose result leads to a question or to another buffer, and what to call that.
local takes_the_keys = {
  ['worktree/create'] = 'the new worktree',
  ['worktree/message'] = 'the commit message',
  ['worktree/preview'] = 'the confirmation',
}

local forcible =
  { 'worktree/commit', 'worktree/merge', 'worktree/publish', 'worktree/cleanup', 'worktree/sync', 'worktree/rewind' }

--- Adds a forced retry to `ways`, where the method has one that has not been tried.
---@param ways ramet.Way[]
---@param label string
---@param params table
---@param method string
---@return ramet.Way[]
local function or_force(ways, label, params, method)
  if vim.list_contains(forcible, method) and not params.force then
    table.insert(ways, { label, retry = { force = true } })
  end
  return ways
end

---@param session ramet.Session
---@return ramet.Way
function M.open_session(session)
  return {
    'Open ' .. text.session(session),
    run = function()
      terminal.open(session)
    end,
  }
end

--- A way to each session in the request's worktree that `fits`.
---@async
---@param params table
---@param fits fun(session: ramet.Session): boolean
---@return ramet.Way[]
local function open_sessions(params, fits)
  state.load_sessions()
  return vim
    .iter(state.sessions)
    :filter(function(session)
      return session.worktree ~= nil
        and fits(session)
        and (session.worktree == params.path or session.branch == (params.branch or false))
    end)
    :map(M.open_session)
    :totable()
end

--- Puts files in the quickfix list, at their first conflict marker if they have one.
---@param title string
---@param folder string
---@param paths string[]
function M.list_files(title, folder, paths)
  local items = vim.tbl_map(function(path)
    return { filename = vim.fs.joinpath(folder, path), module = path, pattern = [[^<<<<<<<\|\%$]], text = title }
  end, paths)
  vim.fn.setqflist({}, ' ', { title = 'ramet: ' .. title, items = items })
  vim.cmd('botright copen')
end

---@type ramet.Ways
local function unfinished_work(params, _, method)
  local review = {
    'Review it',
    run = function()
      vim.cmd.Ramet({ 'review', vim.fn.escape(params.path, ' \\') })
    end,
  }
  return or_force({ review }, 'Remove it anyway (undo brings it back)', params, method)
end

---@type table<string, ramet.Ways>
local common = {
  dirty = unfinished_work,
  unmerged = unfinished_work,
  busy = function(params, _, method)
    local ways = open_sessions(params, state.is_running)
    return #ways > 0 and or_force(ways, 'Go ahead anyway', params, method) or ways
  end,
  hookFailed = function(params)
    return open_sessions(params, function(session)
      return (session.exitCode or 0) ~= 0
    end)
  end,
  unsavedBuffers = function(params, paths, method)
    local buffers = vim
      .iter(paths)
      :map(function(path)
        local buffer = params.path and documents.buffer(vim.fs.joinpath(params.path, path))
        return buffer and vim.bo[buffer].modified and buffer or nil
      end)
      :totable()
    local save = {
      'Save and go on',
      retry = {},
      run = function()
        for _, buffer in ipairs(buffers) do
          vim.api.nvim_buf_call(buffer, vim.cmd.update)
        end
      end,
    }
    return or_force(#buffers > 0 and { save } or {}, 'Go on without the unsaved changes', params, method)
  end,
  needsReview = function(params, paths)
    local include = vim.list_extend(vim.list_slice(params.include or {}), paths)
    return {
      {
        'List them',
        run = function()
          M.list_files('needs review', params.path, paths)
        end,
      },
      { ('Commit %s anyway'):format(text.count(#paths, 'file')), retry = { include = include } },
    }
  end,
  config = function()
    return {
      {
        'Open the settings',
        run = function()
          vim.cmd.Ramet('settings')
        end,
      },
    }
  end,
}

--- Returns the result, after as many retries as the user chooses; otherwise ends the flow.
---@async
---@param method string
---@param params table
---@param own? table<string, ramet.Ways> The caller's own ways, by kind.
---@return any result
function M.request(method, params, own)
  client.connect()
  documents.sync()
  local asked_at = vim.uv.now()
  local result, err = client.try(method, params)
  local subject = err and err.message or takes_the_keys[method]
  if subject and vim.uv.now() - asked_at > MOVED_ON_MS then
    ask.wait_for_turn(subject)
  end
  if not err then
    return result
  end
  local kind = err.data and err.data.kind
  -- A pull request can be checked out with nothing approved, so its own question comes first.
  local undecided = params.pr and params.trust == nil
  if kind == 'untrusted' and not undecided and trust.approve(params.repo or params.cwd) then
    return M.request(method, params, own)
  end
  local find_ways = (own or {})[kind] or common[kind]
  local ways = find_ways and find_ways(params, err.data.paths or {}, method) or {}
  if #ways == 0 then
    error(err)
  end
  local way = ask.decide('What now?', text.error(err), ways)
  if way.finish then
    way.finish()
    return nil
  elseif way.run then
    way.run()
  end
  if not way.retry then
    async.stop()
  end
  return M.request(method, vim.tbl_extend('force', params, way.retry), own)
end

return M
