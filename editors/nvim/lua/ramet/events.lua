--- Joins the server's notifications and the editor's events to the modules that act on them.
local ask = require('ramet.ask')
local client = require('ramet.client')
local diagnostics = require('ramet.diagnostics')
local documents = require('ramet.documents')
local follow = require('ramet.follow')
local highlights = require('ramet.highlights')
local leftovers = require('ramet.leftovers')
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

  state.locate()
  state.on_removed = follow.leave
  vim.api.nvim_create_autocmd('DirChanged', {
    group = group,
    callback = function()
      local before = state.current()
      state.locate()
      if not before or state.owner(state.folder) ~= before then
        state.follow_worktrees()
      end
    end,
  })
  vim.api.nvim_create_autocmd('User', { group = group, pattern = 'RametChanged', command = 'redrawstatus!' })

  client.on('connected', function()
    state.locate()
    state.follow_worktrees()
    state.emit('RametConnected')
  end)
  client.on('disconnected', function()
    state.emit('RametDisconnected')
    state.emit('RametChanged')
  end)
  client.on('worktree/changed', function(event)
    if event.repo == state.repo then
      state.follow_worktrees()
    end
  end)
  client.on('worktree/filesChanged', function(event)
    follow.reload(event.worktree)
  end)
  for _, method in ipairs({ 'pty/changed', 'pty/state' }) do
    client.on(method, function()
      state.follow_sessions()
    end)
  end
  client.respond('ramet/ask', ask.for_server)

  highlights.define()
  diagnostics.listen()
  documents.listen(group)
  leftovers.listen(group)
  notices.listen()
  progress.listen()
  terminal.listen(group)
end

return M
