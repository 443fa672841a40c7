local expect = require('support.expect')

local T = {}

T["in a task, a bare undo leaves another task's merge alone"] = function(box)
  box:write(box:worktree('other') .. '/other.txt', 'other\n')
  local nvim = box:editor({ cwd = box:worktree('login') })
  nvim:command('Ramet! merge other')
  local hint = nvim:told('Merged'):match('%(:(.-) takes it back')
  nvim:command('Ramet! undo')
  nvim:told('Nothing to undo in login')
  expect.equal(box:read(box.repo .. '/other.txt'), 'other\n')
  nvim:command(hint)
  nvim:choose('Undo', 'Undo it')
  nvim:told('Undone')
  expect.equal(box:read(box.repo .. '/other.txt'), nil)
end

return T
