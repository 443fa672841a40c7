--- Builds a prompt from a subcommand's text and range.
local state = require('ramet.state')

local M = {}

--- The text, then the range's lines in a fence under their file's name and numbers.
---@param call ramet.Call
---@return string
function M.prompt(call)
  local excerpt = call.excerpt
  if not excerpt then
    return call.text or ''
  end
  local body = table.concat(excerpt.lines, '\n')
  local fence = '```'
  while body:find(fence, 1, true) do
    fence = fence .. '`'
  end
  local lines = { call.text or '', '', fence .. excerpt.filetype, body, fence }
  if excerpt.path then
    -- Relative to the worktree, so that an agent edits its own copy of the file and not the user's.
    local owner = state.owner(excerpt.path)
    local span = excerpt.first == excerpt.last and excerpt.first or ('%d-%d'):format(excerpt.first, excerpt.last)
    table.insert(lines, 3, ('%s:%s'):format(owner and vim.fs.relpath(owner.path, excerpt.path) or excerpt.path, span))
  end
  return table.concat(lines, '\n')
end

return M
