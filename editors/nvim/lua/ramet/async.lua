--- Coroutines, so that a flow of requests and questions reads top to bottom and never blocks the editor.
local message = require('ramet.message')

local M = {}

local STOPPED = {}

---@param thread thread
---@param ... any
local function step(thread, ...)
  local ok, err = coroutine.resume(thread, ...)
  if not ok and err ~= STOPPED then
    message.error(type(err) == 'table' and err or { message = debug.traceback(thread, err) })
  end
end

--- Starts a flow. An error that ends it is shown to the user.
---@param flow async fun(...)
---@param ... any
function M.run(flow, ...)
  step(coroutine.create(flow), ...)
end

--- Waits until `start` has called its argument, and returns what it was called with.
---@async
---@param start fun(resume: fun(...))
---@return any ...
function M.await(start)
  local thread = coroutine.running()
  local resumed = false
  start(vim.schedule_wrap(function(...)
    -- Some pickers call back twice: with the choice, and again as they close.
    if not resumed then
      resumed = true
      step(thread, ...)
    end
  end))
  return coroutine.yield()
end

--- Ends the flow without a word, as when the user cancels.
function M.stop()
  error(STOPPED)
end

--- Ends the flow with an error for the user.
---@param cause string
---@param hint? string
function M.fail(cause, hint)
  error({ message = cause, data = { hint = hint } })
end

--- A function that runs `flow` one at a time: any number of calls during a run cause one more run.
---@param flow async fun()
---@return fun()
function M.coalesce(flow)
  local running, again = false, false
  return function()
    again = true
    if running then
      return
    end
    running = true
    M.run(function()
      local ok, err = true, nil
      while ok and again do
        again = false
        ok, err = pcall(flow)
      end
      running = false
      if not ok then
        error(err, 0)
      end
    end)
  end
end

return M
