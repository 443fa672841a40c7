-- Loaded in the editor under test. It stands where a user's notifier and picker plugins would.
local user = { notices = {}, events = {} }

function vim.notify(message)
  table.insert(user.notices, message)
end

function vim.ui.select(items, options, choose)
  local details = vim.fn.bufnr('ramet://details')
  user.question = {
    prompt = options.prompt,
    labels = vim.tbl_map(options.format_item or tostring, items),
    details = table.concat(vim.fn.getbufline(details, 1, '$'), '\n'),
  }
  function user.reply(index)
    choose(items[index], index)
  end
end

function vim.ui.input(options, answer)
  user.question, user.reply = { prompt = options.prompt, default = options.default }, answer
end

function user.answer(value)
  user.question = nil
  user.reply(value)
end

vim.api.nvim_create_autocmd({ 'User', 'Progress' }, {
  callback = function(event)
    user.events[event.event == 'User' and event.match or event.event] = event.data or {}
  end,
})

package.loaded.user = user
