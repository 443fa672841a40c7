--- A worktree's changes as one unified diff.
local window = require('ramet.window')

local M = {}

--- Opens the file and line that the cursor's line of the diff is about.
---@param folder string
local function visit(folder)
  local offset, line = 0, nil
  for row = vim.fn.line('.'), 1, -1 do
    local content = vim.fn.getline(row)
    local path = content:match('^%+%+%+ b/(.-)\t?$')
    if path then
      vim.cmd.edit({ vim.fs.joinpath(folder, path), magic = { file = false, bar = false } })
      return vim.fn.cursor(line or 1, 1)
    elseif vim.startswith(content, 'diff --git ') then
      return
    elseif not line then
      local first = content:match('^@@ %S+ %+(%d+)')
      line = first and math.max(first + offset, 1)
      offset = offset + (row < vim.fn.line('.') and content:find('^[ +]') and 1 or 0)
    end
  end
end

---@param title string
---@param folder string The worktree.
---@param patch string
---@param layout? ramet.Layout
function M.open(title, folder, patch, layout)
  local buffer = window.page('diff/' .. title, vim.split(patch, '\r?\n', { trimempty = true }), layout or 'tab')
  vim.b[buffer].ramet_worktree = folder
  vim.bo[buffer].filetype = 'diff'
  window.map(buffer, '<CR>', 'Go to this line in the file', function()
    visit(folder)
  end)
end

return M
