--- The highlight groups, each linked to one that every colour scheme has.
local M = {}

local links = {
  RametTitle = 'Title',
  RametBranch = 'Directory',
  RametMuted = 'Comment',
  RametKey = 'Special',
  RametDirty = 'Changed',
  RametConflict = 'DiagnosticError',
  RametWaiting = 'DiagnosticWarn',
  RametWorking = 'DiagnosticInfo',
  RametDone = 'DiagnosticOk',
}

function M.define()
  for name, link in pairs(links) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
end

return M
