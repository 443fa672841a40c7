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

---@alias ramet.Ways async fun(params: table, paths: string[], err: ramet.Error): ramet.Way[]

--- After this long, the user may be typing something else.
local MOVED_ON_MS = 1000

--- The requests whose result leads to a question or to another buffer, and what to call that.
local takes_the_keys = {
  ['worktree/create'] = 'the new worktree',
  ['worktree/message'] = 'the commit message',
  ['worktree/preview'] = 'the confirmation',
}

--- What to call going ahead, by the kind of refusal.
local waivers = {
  dirty = 'Remove it anyway (undo brings it back)',
  unmerged = 'Remove it anyway (undo brings it back)',
  unsavedBuffers = 'Go on without the unsaved changes',
}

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
local function unfinished_work(params)
  local review = {
    'Review it',
    run = function()
      vim.cmd.Ramet({ 'review', vim.fn.escape(params.path, ' \\') })
    end,
  }
  return { review }
end

---@type table<string, ramet.Ways>
local common = {
  dirty = unfinished_work,
  unmerged = unfinished_work,
  busy = function(params)
    return open_sessions(params, state.is_running)
  end,
  hookFailed = function(params)
    return open_sessions(params, function(session)
      return (session.exitCode or 0) ~= 0
    end)
  end,
  unsavedBuffers = function(params, paths)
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
    return #buffers > 0 and { save } or {}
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
---@param own? table<string, ramet.Ways> The caller's own ways, by kind, or under `any` for every refusal.
---@param confirm_again? async fun(err: ramet.Error): string? Gives a new `confirmed`, when the files have changed.
---@return any result
function M.request(method, params, own, confirm_again)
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
    return M.request(method, params, own, confirm_again)
  elseif kind == 'moved' and params.confirmed and confirm_again then
    return M.request(method, vim.tbl_extend('force', params, { confirmed = confirm_again(err) }), own, confirm_again)
  end
  local find_ways = kind and ((own or {})[kind] or (own or {}).any or common[kind])
  local ways = find_ways and find_ways(params, err.data.paths or {}, err) or {}
  if err.data and err.data.waive then
    table.insert(ways, { waivers[kind] or 'Go ahead anyway', retry = { waive = err.data.waive } })
  end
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
  return M.request(method, vim.tbl_extend('force', params, way.retry), own, confirm_again)
end

return M
