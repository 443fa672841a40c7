local M = {}

M.timeout_ms = tonumber(vim.env.RAMET_TEST_TIMEOUT_MS) or 60000

function M.equal(actual, expected)
  assert(vim.deep_equal(actual, expected), ('expected %s, got %s'):format(vim.inspect(expected), vim.inspect(actual)))
end

function M.contains(text, part)
  assert(text:find(part, 1, true), ('expected %q in:\n%s'):format(part, text))
end

-- Waits until `check` no longer throws, and returns what it returned.
function M.eventually(check)
  local deadline = vim.uv.hrtime() + M.timeout_ms * 1e6
  while true do
    local ok, result = pcall(check)
    if ok then
      return result
    end
    assert(vim.uv.hrtime() < deadline, result)
    vim.wait(20)
  end
end

-- Waits until `get` returns `expected`.
function M.becomes(get, expected)
  M.eventually(function()
    M.equal(get(), expected)
  end)
end

return M
