--- Joins the server's notifications and the editor's events to the modules that act on them.
local ask = require('ramet.ask')
local async = require('ramet.async')
local client = require('ramet.client')
local diagnostics = require('ramet.diagnostics')
local documents = require('ramet.documents')
local follow = require('ramet.follow')
local highlights = require('ramet.highlights')
local notices = require('ramet.notices')
local progress = require('ramet.progress')
local state = require('ramet.state')
local terminal = require('ramet.terminal')

local M = {}

local listening = false

--- Does nothing after the first call.
function M.listen()
  if listening then
    return
  end
  listening = true
  local group = vim.api.nvim_create_augroup('ramet', {})
  local refresh_worktrees = async.coalesce(state.load_worktrees)
  local refresh_sessions = async.coalesce(state.load_sessions)

  state.locate()
  state.on_removed = follow.leave
  vim.api.nvim_create_autocmd('DirChanged', {
    group = group,
    callback = function()
      local before = state.current()
      state.locate()
      if not before or state.owner(state.folder) ~= before then
        refresh_worktrees()
      end
    end,
  })
  vim.api.nvim_create_autocmd('User', { group = group, pattern = 'RametChanged', command = 'redrawstatus!' })

  client.on('connected', function()
    state.locate()
    refresh_worktrees()
    state.emit('RametConnected')
  end)
  client.on('disconnected', function()
    state.emit('RametDisconnected')
    state.emit('RametChanged')
  end)
  client.on('worktree/changed', function(event)
    if event.repo == state.repo then
      refresh_worktrees()
    end
  end)
  client.on('worktree/filesChanged', function(event)
    follow.reload(event.worktree)
  end)
  client.on('pty/changed', refresh_sessions)
  client.on('pty/state', refresh_sessions)
  client.respond('ramet/ask', ask.for_server)

  highlights.define()
  diagnostics.listen()
  documents.listen(group)
  notices.listen()
  progress.listen()
  terminal.listen(group)
end

return M
