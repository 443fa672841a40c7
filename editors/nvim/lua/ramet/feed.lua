--- Passes a session's output to its terminal a few milliseconds at a time, so that a flood never freezes the editor.
---
--- Neovim draws more slowly than a program can print. When too much is waiting, the feed stops the output, and asks
--- for a fresh screen and history once it has caught up.
local M = {}

--- Leaves the alternate screen, resets the terminal and drops its history.
local RESET = '\27[?1049l\27c\27[3J'
local SLICE_BYTES = 4096
local TURN_NS = 8e6
local MAX_WAITING_BYTES = 512 * 1024

---@class ramet.Feed
---@field push fun(output: {data: string, reset?: boolean}) Takes the params of `pty/output`.
---@field close fun()

---@param channel integer
---@param pause fun() Must stop the output.
---@param restart fun() Must start it again, with a reset.
---@return ramet.Feed
function M.new(channel, pause, restart)
  local timer = assert(vim.uv.new_timer())
  local slices, first, last = {}, 1, 0 ---@type table<integer, string>, integer, integer
  local waiting, limit = 0, MAX_WAITING_BYTES
  local flow = 'live' ---@type 'live'|'paused'|'restarting'

  local function drain()
    local deadline = vim.uv.hrtime() + TURN_NS
    while first <= last and not timer:is_closing() do
      if vim.uv.hrtime() > deadline then
        timer:start(1, 0, vim.schedule_wrap(drain))
        return
      end
      local slice = slices[first]
      slices[first], first, waiting = nil, first + 1, waiting - #slice
      vim.api.nvim_chan_send(channel, slice)
    end
    if flow == 'paused' and not timer:is_closing() then
      flow = 'restarting'
      restart()
    end
  end

  ---@param output {data: string, reset?: boolean}
  local function push(output)
    if flow ~= 'live' and not output.reset then
      return
    end
    local idle, data = first > last, vim.base64.decode(output.data)
    if output.reset then
      data = RESET .. data
      slices, first, last, waiting, limit, flow = {}, 1, 0, 0, #data + MAX_WAITING_BYTES, 'live'
    end
    for start = 1, #data, SLICE_BYTES do
      last = last + 1
      slices[last] = data:sub(start, start + SLICE_BYTES - 1)
    end
    waiting = waiting + #data
    if waiting > limit then
      flow = 'paused'
      pause()
    end
    if idle then
      timer:start(0, 0, vim.schedule_wrap(drain))
    end
  end

  return {
    push = push,
    close = function()
      timer:close()
    end,
  }
end

return M
