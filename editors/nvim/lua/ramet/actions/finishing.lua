--- Subcommands that take a worktree's work onward: commit, sync, merge and publish.
local ask = require('ramet.ask')
local async = require('ramet.async')
local client = require('ramet.client')
local compose = require('ramet.compose')
local follow = require('ramet.follow')
local message = require('ramet.message')
local pick = require('ramet.pick')
local prompting = require('ramet.actions.prompting')
local refusals = require('ramet.refusals')
local review = require('ramet.actions.review')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

---@param ... table
---@return table
local function with(...)
  return vim.tbl_extend('force', ...)
end

--- Lets the user edit the message that the commit would get, then runs `finish` with it.
---@async
---@param target ramet.Target
---@param given? string
---@param finish async fun(message: string)
local function with_message(target, given, finish)
  local suggested = given and { message = given } or refusals.request('worktree/message', target)
  local yes, no = { 'Yes, from now on' }, { 'No' }
  local cost = { "This worktree's agent can write commit messages. Each one is a model call that you pay for." }
  if suggested.offerAgent and ask.decide('Let the agent write commit messages?', cost, { no, yes }) == yes then
    client.request('config/set', { key = 'commit.generator', value = 'agent' })
    suggested = refusals.request('worktree/message', target)
  end
  local kind = 'message/' .. vim.fs.basename(target.path)
  compose.write(
    { kind = kind, title = 'Commit message', text = suggested.message, filetype = 'gitcommit' },
    function(body)
      if body == '' then
        return message.brief('The message is empty: nothing was done')
      end
      finish(body)
    end
  )
end

--- Asks before committing and going on, with the new files listed. Returns unless the user reviews or cancels.
---@async
---@param call ramet.Call
---@param question string
---@param preview {path: string, commits: integer, dirty: boolean, files: ramet.ChangedFile[], newFiles: string[]}
---@param choices table[]
---@return table choice With `edit` if the user wants to edit the message.
local function confirm(call, question, preview, choices)
  if call.bang then
    return choices[1]
  end
  local commits = text.count(preview.commits, 'commit')
  local uncommitted = preview.commits > 0 and commits .. ', and uncommitted work' or 'Uncommitted work'
  local details = { preview.dirty and uncommitted .. ', which is committed first' or commits }
  vim.list_extend(details, text.section('New files to commit:', preview.newFiles))
  vim.list_extend(details, text.section('Changes:', vim.tbl_map(text.changed_file, preview.files)))
  local look = { 'Review the changes first' }
  local edit = preview.dirty and with(choices[1], { 'Edit the commit message first', edit = true }) or nil
  local choice = ask.decide(question, details, vim.list_extend(choices, { look, edit }))
  if choice == look then
    review.review({ flags = {}, worktree = preview.path })
    async.stop()
  end
  return choice
end

--- Runs `finish` with the message from the call, the user's edit, or none.
---@async
---@param call ramet.Call
---@param target ramet.Target
---@param edit? boolean
---@param finish async fun(message?: string)
local function conclude(call, target, edit, finish)
  if edit then
    with_message(target, call.text, finish)
  else
    finish(call.text)
  end
end

---@async
---@param call ramet.Call
function M.commit(call)
  local worktree, target = pick.worktree(call, 'Commit in')
  if not worktree.dirty then
    return message.brief(text.worktree(worktree) .. ' has nothing to commit')
  end
  conclude(call, target, not call.bang and not call.text, function(body)
    local committed = refusals.request('worktree/commit', with(target, { message = body }))
    message.brief(('Committed %s in %s'):format(committed.commit:sub(1, 7), text.worktree(worktree)))
  end)
end

---@async
---@param params table
---@return {base: string, conflicts: string[], undoId?: string}
local function sync(params)
  local synced = refusals.request('worktree/sync', { repo = params.repo, path = params.path, force = params.force }, {
    conflict = M.unresolved,
  })
  follow.reload(params.path)
  return synced
end

--- The way forward from conflicts that are in the files already.
---@type ramet.Ways
function M.unresolved(params, paths)
  local list = {
    'List the files',
    run = function()
      refusals.list_files('conflict', params.path, paths)
    end,
  }
  return { list }
end

---@async
---@param call ramet.Call
function M.sync(call)
  local worktree, target = pick.worktree(call, 'Sync', pick.is_task)
  local synced = sync(with(target, { force = call.flags.force and true }))
  if #synced.conflicts > 0 then
    refusals.list_files('conflict', worktree.path, synced.conflicts)
    message.brief(('Resolve %s, then merge'):format(text.count(#synced.conflicts, 'file')), vim.log.levels.WARN)
  else
    message.brief(('%s is up to date with %s'):format(text.worktree(worktree), synced.base))
  end
end

---@type ramet.Ways
local function resolve(params, paths, method)
  state.refresh()
  local call = { flags = {}, worktree = params.path }
  local syncing = (state.owner(params.path) or {}).operation ~= nil
  local ways = syncing and M.unresolved(params, paths, method)
    or { {
      'Sync, and resolve the conflicts myself',
      run = function()
        M.sync(call)
      end,
    } }
  local agent = vim.iter(state.sessions):find(function(session)
    return session.worktree == params.path and pick.is_agent(session)
  end)
  if agent then
    table.insert(ways, {
      (syncing and 'Ask %s to resolve them' or 'Sync, and ask %s to resolve them'):format(text.session(agent)),
      run = function()
        local files = syncing and paths or sync(params).conflicts
        local request = 'A merge of the base branch is in progress here. Resolve the conflicts in these files, '
          .. 'keeping the intent of both sides, and do not abort the merge:'
        if #files > 0 then
          prompting.send({
            flags = {},
            sessions = { agent.id },
            text = table.concat(text.section(request, files), '\n'),
          })
        end
      end,
    })
  end
  return ways
end

---@param into string
---@return ramet.Ways
local function make_room(into)
  return function(_, paths)
    local checkout = vim.iter(state.worktrees):find(function(worktree)
      return worktree.branch == into
    end)
    local list = {
      'List the files in ' .. into,
      run = function()
        refusals.list_files('would be overwritten', checkout.path, paths)
      end,
    }
    return checkout and { list } or {}
  end
end

---@async
---@param call ramet.Call
function M.merge(call)
  local flags = call.flags
  if flags.squash and flags.rebase then
    async.fail('--squash and --rebase exclude each other')
  end
  local worktree, target = pick.worktree(call, 'Merge', pick.is_task)
  local params = with(target, {
    into = flags.into and flags.into[1],
    strategy = flags.squash and 'squash' or flags.rebase and 'rebase',
    keep = flags.keep and true,
    force = flags.force and true,
  })
  local preview = refusals.request('worktree/preview', params, { conflict = resolve })
  local name = text.worktree(worktree)
  if #preview.conflicts > 0 then
    local details = text.section(('%s would conflict with %s in:'):format(name, preview.into), preview.conflicts)
    return ask.decide('What now?', details, resolve(params, preview.conflicts, 'worktree/merge')).run()
  end

  local verbs = { squash = 'Squash and merge', rebase = 'Rebase and merge' }
  local choices = { { (verbs[params.strategy] or 'Merge') .. (params.keep and '' or ', and remove the worktree') } }
  if not params.keep then
    table.insert(choices, { (verbs[params.strategy] or 'Merge') .. ', and keep the worktree', keep = true })
  end
  if not params.strategy then
    table.insert(choices, { verbs.squash, strategy = 'squash', edit = true })
    table.insert(choices, { verbs.rebase, strategy = 'rebase' })
  end
  local choice = confirm(call, ('Merge %s into %s?'):format(name, preview.into), preview, choices)
  conclude(call, target, choice.edit, function(body)
    params = with(params, { message = body, keep = choice.keep, strategy = choice.strategy })
    local merged =
      refusals.request('worktree/merge', params, { conflict = resolve, wouldOverwrite = make_room(preview.into) })
    state.load_worktrees()
    follow.reload('')
    message.brief(('Merged %s into %s (:Ramet undo takes it back)'):format(name, merged.into))
  end)
end

---@async
---@param call ramet.Call
function M.publish(call)
  local worktree, target = pick.worktree(call, 'Publish', pick.is_task)
  local name, draft = text.worktree(worktree), call.flags.draft and true
  local choices = { { 'Push, and open a draft pull request', draft = true } }
  if not draft then
    table.insert(choices, 1, { 'Push, and open or update the pull request' })
  end
  local choice = confirm(call, ('Publish %s?'):format(name), refusals.request('worktree/preview', target), choices)
  conclude(call, target, choice.edit, function(body)
    local params =
      with(target, { message = body, draft = choice.draft, forceWithLease = call.flags['force-with-lease'] and true })
    local published = refusals.request('worktree/publish', params)
    local lines = { ('Pushed %s to %s'):format(name, published.remote), published.url or published.notice }
    table.insert(lines, published.compareUrl)
    message.show(table.concat(lines, published.url and ': ' or '\n'))
  end)
end

return M
