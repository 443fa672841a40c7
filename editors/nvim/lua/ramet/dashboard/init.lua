--- The dashboard buffer, kept up to date for as long as it is shown.
local async = require('ramet.async')
local client = require('ramet.client')
local keys = require('ramet.dashboard.keys')
local rows = require('ramet.dashboard.rows')
local state = require('ramet.state')
local window = require('ramet.window')

local M = {}

local namespace = vim.api.nvim_create_namespace('ramet.dashboard')
local buffer = -1
local extras = { conflicts = {}, queues = {} } ---@type ramet.Extras
local view = { rows = {}, refresh = function() end } ---@type ramet.Dashboard
local forecast_repo ---@type string? The repository that `extras.conflicts` is about.

---@return boolean
local function is_open()
  return vim.api.nvim_buf_is_loaded(buffer)
end

--- Puts a window's cursor back on the row that it was on, so that a key never hits one that has slid under it.
---@param pane integer
---@param before ramet.Row?
---@param first_drawing boolean
local function keep_cursor(pane, before, first_drawing)
  local key = first_drawing and (state.current() or {}).path or before and before.key
  for number, row in ipairs(key and view.rows or {}) do
    if row.key == key then
      return vim.api.nvim_win_set_cursor(pane, { number, vim.api.nvim_win_get_cursor(pane)[2] })
    end
  end
  if key then
    vim.api.nvim_win_set_cursor(pane, { 1, 0 })
  end
end

local function draw()
  if not is_open() then
    return
  end
  local old, under_cursor = view.rows, {}
  for _, pane in ipairs(vim.fn.win_findbuf(buffer)) do
    under_cursor[pane] = old[vim.api.nvim_win_get_cursor(pane)[1]] or false
  end
  view.rows = rows.build(extras)
  local lines, spans = {}, {}
  for number, row in ipairs(view.rows) do
    local line = ''
    for _, chunk in ipairs(row.chunks) do
      table.insert(spans, chunk[2] and { number - 1, #line, #line + #chunk[1], chunk[2] })
      line = line .. chunk[1]
    end
    lines[number] = line:gsub('%s+$', '')
  end
  window.fill(buffer, lines)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for _, span in ipairs(spans) do
    vim.api.nvim_buf_set_extmark(
      buffer,
      namespace,
      span[1],
      span[2],
      { end_col = span[3], hl_group = span[4], strict = false }
    )
  end
  local first_drawing = not vim.iter(old):any(function(row)
    return row.worktree ~= nil
  end)
  for pane, before in pairs(under_cursor) do
    keep_cursor(pane, before or nil, first_drawing)
  end
end

local load_conflicts = async.coalesce(function()
  forecast_repo = state.repo
  local forecast = state.repo and client.try('worktree/conflicts', { repo = state.repo })
  extras.conflicts = forecast and forecast.conflicts or {}
  draw()
end)

---@async
---@param id string
local function load_queue(id)
  extras.queues[id] = extras.queues[id] or { items = {}, paused = false }
  local before = extras.queues[id]
  extras.queues[id] = client.try('queue/list', { id = id }) or before
  if not vim.deep_equal(before, extras.queues[id]) then
    draw()
  end
end

--- Draws, and fetches the extras that have not been fetched yet.
local function update()
  draw()
  if not is_open() or not client.is_connected() then
    return
  elseif forecast_repo ~= state.repo then
    load_conflicts()
  end
  for _, session in ipairs(state.sessions) do
    if not extras.queues[session.id] then
      async.run(load_queue, session.id)
    end
  end
end

local function start_over()
  extras.queues, forecast_repo = {}, nil
  update()
end

function view.refresh()
  start_over()
  async.run(state.refresh)
end

vim.api.nvim_create_autocmd('User', {
  group = vim.api.nvim_create_augroup('ramet.dashboard', {}),
  pattern = 'RametChanged',
  callback = update,
})
client.on('connected', start_over)
client.on('worktree/conflictsChanged', function(event)
  if is_open() and event.repo == state.repo then
    load_conflicts()
  end
end)
client.on('queue/changed', function(event)
  if is_open() then
    async.run(load_queue, event.id)
  end
end)

--- Goes to the dashboard, opening it if this tab page does not show it.
---@param layout? ramet.Layout
function M.open(layout)
  if is_open() and vim.fn.win_gotoid(vim.fn.bufwinid(buffer)) == 1 then
    return
  end
  if not is_open() then
    buffer, view.rows = window.scratch('dashboard', {}), {}
    keys.bind(buffer, view)
  end
  local blank = vim.fn.bufname() == '' and vim.bo.buftype == '' and not vim.bo.modified
  if blank and not layout then
    vim.api.nvim_set_current_buf(buffer)
  else
    window.open(buffer, layout or 'split', math.floor(vim.o.lines * 0.4))
    vim.wo[0][0].winfixheight = true
  end
  window.plain(0)
  vim.wo[0][0].cursorline, vim.wo[0][0].wrap = true, false
  vim.bo[buffer].filetype = 'ramet'
  start_over()
end

return M
