--- Shows long requests as Neovim's progress messages.
local client = require('ramet.client')
local text = require('ramet.text')

local M = {}

--- Cells that Neovim puts before the text, for the title and the percentage.
local PREFIX_WIDTH = 14

local running = {} ---@type table<integer|string, true> By token.

---@param token integer|string
---@param status 'running'|'success'|'failed'
---@param report {message?: string, percentage?: integer}
local function echo(token, status, report)
  running[token] = status == 'running' or nil
  vim.api.nvim_echo({ { text.clip(report.message or '', vim.v.echospace - PREFIX_WIDTH) } }, false, {
    id = 'ramet.' .. token,
    kind = 'progress',
    source = 'ramet',
    title = running[token] and 'ramet',
    status = status,
    percent = report.percentage,
  })
end

function M.listen()
  client.on('$/progress', function(params)
    echo(params.token, params.value.kind == 'end' and 'success' or 'running', params.value)
  end)
  client.on('disconnected', function()
    for token in pairs(running) do
      echo(token, 'failed', {})
    end
  end)
end

return M
