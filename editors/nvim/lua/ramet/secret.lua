--- Reads a passphrase in a window, since `vim.ui.input` cannot hide one and `inputsecret()` holds the editor.
---
--- The window is a terminal with no program, so what is typed or pasted reaches no buffer, register or undo history.
local async = require('ramet.async')
local window = require('ramet.window')

local M = {}

local ENTER, BACKSPACE, ERASE, INTERRUPT = '[\r\n]', '[\b\127]', '\21', '[\3\27]'

--- Closing the window declines.
---@async
---@param prompt string On one line.
---@return string? secret
function M.read(prompt)
  local buffer, width = vim.api.nvim_create_buf(false, true), vim.o.columns - 2
  local height = math.floor(vim.api.nvim_strwidth(prompt) / width) + 1
  window.name(buffer, 'passphrase')
  vim.api.nvim_open_win(buffer, true, {
    relative = 'editor',
    row = vim.o.lines - height - 4,
    col = 0,
    width = width,
    height = height,
    style = 'minimal',
    border = 'rounded',
    footer = ' <CR> answers, <Esc> declines ',
  })
  local secret = async.await(function(resume)
    local typed = {} ---@type string[]
    local channel = vim.api.nvim_open_term(buffer, {
      on_input = function(_, _, _, keys)
        -- A key such as an arrow comes as one sequence, which must not count as <Esc>.
        for key in (keys:find('^\27.') and '' or keys):gmatch('.[\128-\191]*') do
          if key:find(ENTER) or key:find(INTERRUPT) then
            return resume(key:find(ENTER) and table.concat(typed) or nil)
          elseif key == ERASE then
            typed = {}
          elseif key:find(BACKSPACE) then
            table.remove(typed)
          else
            table.insert(typed, key)
          end
        end
      end,
    })
    vim.api.nvim_chan_send(channel, prompt)
    vim.bo[buffer].bufhidden = 'wipe'
    vim.api.nvim_create_autocmd('BufEnter', { buffer = buffer, command = 'startinsert' })
    vim.api.nvim_create_autocmd('BufWipeout', {
      buffer = buffer,
      callback = function()
        resume(nil)
      end,
    })
    window.map(buffer, '<Esc>', 'Decline', resume, { 'n', 't' })
    vim.cmd.startinsert()
  end)
  window.discard(buffer)
  return secret
end

return M
