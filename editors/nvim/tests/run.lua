-- Runs every test in tests/*_spec.lua, or those whose names contain the argument, each in a sandbox of its own.
local here = vim.fs.dirname(vim.fs.abspath(arg[0]))
package.path = ('%s/?.lua;%s'):format(here, package.path)
local Sandbox = require('support.sandbox')

local passed, failed = 0, 0
for _, file in ipairs(vim.fn.glob(here .. '/*_spec.lua', false, true)) do
  for title, test in vim.spairs(dofile(file)) do
    local name = ('%s: %s'):format(vim.fs.basename(file):gsub('_spec%.lua$', ''), title)
    if name:find(arg[1] or '', 1, true) then
      local sandbox = Sandbox.new()
      local ok, err = xpcall(function()
        test(sandbox)
        sandbox:check_editors()
      end, debug.traceback)
      io.write(ok and 'ok    ' or 'FAIL  ', name, '\n', ok and '' or ('%s\n%s\n'):format(err, sandbox:describe()))
      io.flush()
      sandbox:close()
      passed, failed = passed + (ok and 1 or 0), failed + (ok and 0 or 1)
    end
  end
end
io.write(('%d passed, %d failed\n'):format(passed, failed))
os.exit(failed == 0 and passed > 0 and 0 or 1)
