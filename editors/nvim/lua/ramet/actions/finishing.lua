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
local removal = require('ramet.actions.removal')
local review = require('ramet.actions.review')
local state = require('ramet.state')
local text = require('ramet.text')

local M = {}

---@param ... table
---@return table
local function with(...)
  return vim.tbl_extend('force', ...)
end

--- The kind of a worktree's commit message, under which one that was not used is kept.
---@param target ramet.Target
---@return string
local function message_kind(target)
  return 'message' .. target.path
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
  compose.write(
    { kind = message_kind(target), title = 'Commit message', text = suggested.message, filetype = 'gitcommit' },
    function(body)
      if body == '' then
        return message.brief('The message is empty: nothing was done')
      end
      finish(body)
    end
  )
end

---@class (private) ramet.Confirmation
---@field question string
---@field removes? boolean The worktree may go to the trash.

--- Asks, with the preview's files listed below `lead`. Returns unless the user reviews or cancels.
---@async
---@param confirmation ramet.Confirmation
---@param lead string[]
---@param preview ramet.Preview
---@param choices table[]
---@return table choice
local function decide(confirmation, lead, preview, choices)
  local commits = text.count(preview.commits, 'commit')
  local uncommitted = preview.commits > 0 and commits .. ', and uncommitted work' or 'Uncommitted work'
  local details = vim.list_extend(lead, { preview.dirty and uncommitted .. ', which is committed first' or commits })
  local ignored = confirmation.removes and preview.ignored or {}
  vim.list_extend(details, text.section('New files to commit:', preview.newFiles))
  vim.list_extend(details, text.section('Ignored files that exist nowhere else, and go to the trash:', ignored))
  vim.list_extend(details, text.section('Changes:', vim.tbl_map(text.changed_file, preview.files)))
  local look = { 'Review the changes first' }
  local choice = ask.decide(confirmation.question, details, vim.list_extend(choices, { look }))
  if choice == look then
    review.review({ flags = {}, worktree = preview.path })
    async.stop()
  end
  return choice
end

--- Asks before committing and going on, unless the call has a bang.
---@async
---@param call ramet.Call
---@param confirmation ramet.Confirmation
---@param preview ramet.Preview
---@param choices table[]
---@return table choice With `edit` if the user wants to edit the message.
local function confirm(call, confirmation, preview, choices)
  if call.bang then
    return choices[1]
  elseif preview.dirty then
    table.insert(choices, with(choices[1], { 'Edit the commit message first', edit = true }))
  end
  return decide(confirmation, {}, preview, choices)
end

--- Makes the function that asks again when the files are no longer those that the user confirmed.
---@param confirmation ramet.Confirmation
---@param shown ramet.Preview
---@param params table Of `worktree/preview`.
---@return async fun(err: ramet.Error): string?
local function confirm_again(confirmation, shown, params)
  return function(err)
    local before = {}
    for _, file in ipairs(shown.files) do
      before[text.changed_file(file)] = true
    end
    shown = refusals.request('worktree/preview', { repo = params.repo, path = params.path, into = params.into })
    local news = vim.tbl_filter(function(line)
      return not before[line]
    end, vim.tbl_map(text.changed_file, shown.files))
    local lead = vim.list_extend({ text.line(err.message) }, text.section('Not in the list that you saw:', news))
    decide(confirmation, lead, shown, { { 'Go on with the files as they are now' } })
    return shown.fingerprint
  end
end

--- Runs `finish` with the message from the call, the user's edit, or none.
---@async
---@param call ramet.Call
---@param target ramet.Target
---@param edit? boolean
---@param finish async fun(message?: string)
local function conclude(call, target, edit, finish)
  if edit or not call.bang and not call.text and compose.has_draft(message_kind(target)) then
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

--- The way forward from conflicts that are in the files already.
---@param params table
---@param paths string[]
---@return ramet.Way[]
local function list_conflicts(params, paths)
  local list = {
    'List the files',
    run = function()
      refusals.list_files('conflict', params.path, paths)
    end,
  }
  return { list }
end

---@async
---@param params table
---@return {base: string, conflicts: string[], undoId?: string}
local function sync(params)
  local synced = refusals.request('worktree/sync', { repo = params.repo, path = params.path, force = params.force }, {
    conflict = list_conflicts,
  })
  follow.reload(params.path)
  return synced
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

--- The ways forward from a merge that would conflict.
---@async
---@param params table
---@param paths string[]
---@return ramet.Way[]
local function resolve(params, paths)
  state.refresh()
  local call = { flags = {}, worktree = params.path }
  local syncing = (state.owner(params.path) or {}).operation ~= nil
  local ways = syncing and list_conflicts(params, paths)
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
  return function(params, paths)
    local checkout = vim.iter(client.request('worktree/list', { repo = params.repo }).worktrees):find(function(worktree)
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
    return ask.decide('What now?', details, resolve(params, preview.conflicts)).run()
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
  local confirmation = { question = ('Merge %s into %s?'):format(name, preview.into), removes = not params.keep }
  local choice = confirm(call, confirmation, preview, choices)
  conclude(call, target, choice.edit, function(body)
    params = with(params, { message = body, keep = choice.keep, strategy = choice.strategy })
    params.confirmed, confirmation.removes = not call.bang and preview.fingerprint or nil, not params.keep
    local ways = { conflict = resolve, wouldOverwrite = make_room(preview.into) }
    local merged = refusals.request('worktree/merge', params, ways, confirm_again(confirmation, preview, params))
    state.load_worktrees()
    follow.reload('')
    local kept = (merged.removed or params.keep) and '' or '; its worktree stays, as there is newer work in it'
    local news = ('Merged %s into %s%s (%s takes it back)'):format(
      name,
      merged.into,
      kept,
      removal.hint(target, merged)
    )
    message.brief(news, kept ~= '' and vim.log.levels.WARN or nil)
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
  local confirmation = { question = ('Publish %s?'):format(name) }
  local preview = refusals.request('worktree/preview', target)
  local choice = confirm(call, confirmation, preview, choices)
  conclude(call, target, choice.edit, function(body)
    local params =
      with(target, { message = body, draft = choice.draft, forceWithLease = call.flags['force-with-lease'] and true })
    params.confirmed = not call.bang and preview.fingerprint or nil
    local published = refusals.request('worktree/publish', params, nil, confirm_again(confirmation, preview, target))
    local lines = { ('Pushed %s to %s'):format(name, published.remote), published.url or published.notice }
    table.insert(lines, published.compareUrl)
    message.show(table.concat(lines, published.url and ': ' or '\n'))
  end)
end

return M
