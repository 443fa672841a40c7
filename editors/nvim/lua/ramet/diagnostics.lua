--- Shows the server's diagnostics: the conflicts that it forecasts in open files.
local client = require('ramet.client')
local documents = require('ramet.documents')

local M = {}

local namespace = vim.api.nvim_create_namespace('ramet.conflicts')

---@param buffer integer
---@param position lsp.Position
---@return integer
local function column(buffer, position)
  local line = vim.api.nvim_buf_get_lines(buffer, position.line, position.line + 1, false)[1] or ''
  return vim.str_byteindex(line, 'utf-16', position.character, false)
end

---@param params lsp.PublishDiagnosticsParams
local function publish(params)
  local buffer = documents.buffer(vim.uri_to_fname(params.uri))
  if not buffer then
    return
  end
  local diagnostics = vim.tbl_map(function(diagnostic)
    local first, last = diagnostic.range.start, diagnostic.range['end']
    return {
      lnum = first.line,
      col = column(buffer, first),
      end_lnum = last.line,
      end_col = column(buffer, last),
      severity = diagnostic.severity,
      message = diagnostic.message,
      source = 'ramet',
    }
  end, params.diagnostics)
  vim.diagnostic.set(namespace, buffer, diagnostics)
end

function M.listen()
  client.on('textDocument/publishDiagnostics', publish)
  client.on('disconnected', function()
    vim.diagnostic.reset(namespace)
  end)
end

return M
