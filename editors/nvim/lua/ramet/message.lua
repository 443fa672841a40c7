--- Messages to the user that need no answer.
local text = require('ramet.text')

local M = {}

--- Starts on a clean command line, since a second message there brings up the hit-enter prompt.
function M.clear()
  if vim.fn.mode():match('^[^cr]') then
    vim.cmd.redraw()
  end
end

---@param message string
---@param level? integer One of `vim.log.levels`.
function M.show(message, level)
  M.clear()
  vim.notify(message, level or vim.log.levels.INFO, { title = 'ramet' })
end

--- For what comes unasked: one line, so that it never stops the user's typing with a hit-enter prompt.
---@param message string
---@param level? integer
function M.brief(message, level)
  M.show(text.clip(message, math.max(vim.v.echospace, 40)), level)
end

--- As `brief`, and shown again in Normal mode if "-- INSERT --" or the like has covered it.
---@param message string
---@param level? integer
function M.news(message, level)
  M.brief(message, level)
  if vim.o.showmode and vim.fn.mode():match('^[iRt]') then
    vim.api.nvim_create_autocmd('ModeChanged', {
      group = vim.api.nvim_create_augroup('ramet.news', {}),
      pattern = '*:n',
      once = true,
      callback = vim.schedule_wrap(function()
        M.clear()
        vim.api.nvim_echo({ { text.clip(message, vim.v.echospace) } }, false, {})
      end),
    })
  end
end

---@param err ramet.Error
function M.error(err)
  M.show(table.concat(text.error(err), '\n'), vim.log.levels.ERROR)
end

return M
