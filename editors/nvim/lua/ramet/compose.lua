--- A buffer for writing a prompt or a commit message: `:w` submits it, and `:q!` cancels.
local async = require('ramet.async')
local message = require('ramet.message')
local text = require('ramet.text')
local window = require('ramet.window')

local M = {}

---@class ramet.Composition
---@field kind string A text that was submitted but never delivered comes back in the next one of its kind.
---@field title string
---@field text? string What it starts with.
---@field filetype? string

local drafts = {} ---@type table<string, string>

---@async
---@param composition ramet.Composition
---@return string
local function edit(composition)
  local draft, start = drafts[composition.kind], composition.text or ''
  local buffer = vim.api.nvim_create_buf(false, true)
  window.name(buffer, composition.kind)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(start, '\n'))
  local title = composition.title
  if draft and draft ~= start then
    -- Breaks the undo sequence, so that `u` brings back the text that the draft replaces.
    vim.bo[buffer].undolevels = vim.bo[buffer].undolevels
    vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(draft, '\n'))
    title = title .. ' (unsent draft; u drops it)'
  end
  vim.bo[buffer].buftype, vim.bo[buffer].bufhidden, vim.bo[buffer].modified = 'acwrite', 'wipe', false
  local pane = window.open(buffer, 'split', 10)
  window.plain(pane)
  vim.wo[pane][0].winbar = ('%%#RametTitle#%%<%s%%*%%=%%#RametMuted# :w submits, :q! cancels '):format(
    (text.line(title):gsub('%%', '%%%%'))
  )
  vim.bo[buffer].filetype = composition.filetype or 'markdown'
  if vim.fn.getline(1) == '' then
    vim.cmd.startinsert()
  end

  local written = async.await(function(resume)
    local is_entered = true
    vim.api.nvim_create_autocmd({ 'BufEnter', 'BufLeave' }, {
      buffer = buffer,
      callback = function(event)
        is_entered = event.event == 'BufEnter'
      end,
    })
    vim.api.nvim_create_autocmd('BufWriteCmd', {
      buffer = buffer,
      callback = function(event)
        -- Neither `:w FILE` nor a `:wall` in another window means that the text is ready.
        if event.match ~= vim.api.nvim_buf_get_name(buffer) then
          message.brief('Not written: this buffer is no file. :w submits it, and :%y copies it', vim.log.levels.WARN)
        elseif is_entered then
          vim.bo[buffer].modified = false
          resume(table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n'))
        end
      end,
    })
    vim.api.nvim_create_autocmd('BufWipeout', {
      buffer = buffer,
      callback = function()
        resume(nil)
      end,
    })
  end)
  vim.cmd.stopinsert()
  window.discard(buffer)
  drafts[composition.kind] = nil
  return written or async.stop()
end

---@param kind string
---@return boolean
function M.has_draft(kind)
  return drafts[kind] ~= nil
end

--- Hands `body` to `deliver`, and keeps it as a draft unless that returns.
---@async
---@param kind string
---@param body string
---@param deliver async fun(body: string)
function M.deliver(kind, body, deliver)
  local earlier = drafts[kind]
  drafts[kind] = body
  deliver(text.utf8((body:gsub('^\n+', ''):gsub('%s+$', ''))))
  if drafts[kind] == body then
    drafts[kind] = earlier
  end
end

--- Lets the user write a text, then hands it to `deliver`.
---@async
---@param composition ramet.Composition
---@param deliver async fun(body: string)
function M.write(composition, deliver)
  M.deliver(composition.kind, edit(composition), deliver)
end

return M
