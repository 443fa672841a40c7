--- The dashboard's keys, and their help.
local async = require('ramet.async')
local client = require('ramet.client')
local commands = require('ramet.commands')
local message = require('ramet.message')
local summary = require('ramet.summary')
local window = require('ramet.window')

local M = {}

---@class ramet.Dashboard
---@field rows ramet.Row[]
---@field refresh fun()

---@class (private) ramet.Key
---@field [1] string
---@field [2] string What it does.
---@field [3] string|fun(row: ramet.Row, view: ramet.Dashboard): string? A subcommand, or a function that may name one.
---@field flags? table<string, string[]>
---@field layout? ramet.Layout
---@field visual? boolean It also takes several rows.

---@param row ramet.Row
---@return string?
local function open(row)
  return row.session and 'open' or row.worktree and 'switch' or nil
end

---@param row ramet.Row
---@return string?
local function remove(row)
  if row.item then
    async.run(client.request, 'queue/remove', { id = row.session.id, itemId = row.item.itemId })
  end
  return not row.item and (row.session and 'kill' or row.worktree and 'cleanup') or nil
end

---@param _ ramet.Row
---@param view ramet.Dashboard
local function next_in_need(_, view)
  for step = 1, #view.rows do
    local number = (vim.fn.line('.') + step - 1) % #view.rows + 1
    local row = view.rows[number]
    local standing = row.session and not row.item and summary.standing(row.session)
    if standing == 'waiting' or standing == 'done' then
      vim.fn.cursor(number, 1)
      return
    end
  end
  message.brief('No session needs you')
end

---@param row ramet.Row
local function browse(row)
  local request = row.worktree and row.worktree.pullRequest
  if request and request.url:find('^https?://') then
    vim.ui.open(request.url)
  else
    message.brief('There is no pull request on this line')
  end
end

local show_help ---@type fun()

---@type [string, ramet.Key[]][]
local sections = {
  {
    'Go',
    {
      { '<CR>', 'Open session, or switch to worktree', open },
      { 'o', 'Open session in a split', 'open', layout = 'split' },
      { 'f', 'Open session in a float', 'open', layout = 'float' },
      { 'O', 'Open either in a tab page', open, layout = 'tab' },
      { '<Tab>', 'Next line that needs you', next_in_need },
      { 'gx', 'Open the pull request', browse },
    },
  },
  {
    'Start',
    {
      { 't', 'Task: an agent in a new worktree', 'task' },
      { 'n', 'New worktree, for you', 'new' },
      { 'a', 'Agent in this worktree', 'agent' },
      { 'T', 'Shell in this worktree', 'shell' },
    },
  },
  {
    'Sessions',
    {
      { 's', 'Send a prompt (also in Visual mode)', 'send', visual = true },
      { 'p', 'Queue a prompt (also in Visual mode)', 'queue', visual = true },
      { 'b', 'Broadcast to every agent here', 'broadcast' },
      { 'L', 'Prompt library', 'prompts' },
      { 'Q', 'Manage the queue', 'queued' },
      { 'r', 'Resume', 'resume' },
      { 'R', 'Rename', 'rename' },
      { 'x', 'Close: hide it while it runs on', 'close' },
      { 'K', 'Explain its state', 'explain' },
    },
  },
  {
    'Worktrees',
    {
      { 'd', 'Review side by side', 'review' },
      { 'D', 'Review the last turn', 'review', flags = { turn = {} } },
      { '=', 'Review as one diff', 'diff' },
      { 'C', 'List forecast conflicts', 'conflicts' },
      { 'c', 'Commit', 'commit' },
      { 'S', 'Sync with its base', 'sync' },
      { 'm', 'Merge', 'merge' },
      { 'P', 'Publish', 'publish' },
      { 'W', 'Rewind to an earlier turn', 'rewind' },
    },
  },
  {
    'Other',
    {
      { 'X', 'Remove worktree, session or prompt', remove },
      { 'u', 'Undo the last merge or cleanup', 'undo', flags = { any = {} } },
      { 'U', 'Undo an earlier one', 'history' },
      {
        'gr',
        'Refresh',
        function(_, view)
          view.refresh()
        end,
      },
      {
        'q',
        'Close this window',
        function()
          window.close(vim.api.nvim_get_current_win())
        end,
      },
      {
        'g?',
        'This help',
        function()
          show_help()
        end,
      },
    },
  },
}

function show_help()
  local lines = {}
  for _, section in ipairs(sections) do
    table.insert(lines, section[1])
    for _, key in ipairs(section[2]) do
      table.insert(lines, ('  %-6s %s'):format(key[1], key[2]))
    end
  end
  vim.bo[window.page('help', lines, 'vsplit')].filetype = 'ramet-help'
  vim.api.nvim_win_set_width(0, 47)
  vim.cmd([[syntax match RametTitle /^\S.*/ | syntax match RametKey /^  \zs\S\+/]])
end

---@param key ramet.Key
---@param view ramet.Dashboard
local function press(key, view)
  local row = view.rows[vim.fn.line('.')] or { chunks = {} }
  local call = { flags = key.flags or {}, layout = key.layout, worktree = row.worktree and row.worktree.path }
  local first, last = vim.fn.line('v'), vim.fn.line('.')
  for number = math.min(first, last), math.max(first, last) do
    local session = (view.rows[number] or {}).session
    -- In a selection, shells are passed over: they would run the prompt.
    if session and (first == last or session.agent) then
      call.sessions = vim.list_extend(call.sessions or {}, { session.id })
    end
  end
  if vim.fn.mode() ~= 'n' then
    vim.cmd.normal({ vim.keycode('<Esc>'), bang = true })
  end
  local action = key[3]
  local name = type(action) == 'string' and action or action(row, view)
  if name then
    commands.run(name, call)
  end
end

---@param buffer integer
---@param view ramet.Dashboard
function M.bind(buffer, view)
  for _, section in ipairs(sections) do
    for _, key in ipairs(section[2]) do
      window.map(buffer, key[1], key[2], function()
        press(key, view)
      end, key.visual and { 'n', 'x' } or nil)
    end
  end
end

return M
