---@meta
-- The parts of the wire types that this plugin reads. docs/protocol.md describes them.

---@class ramet.Worktree
---@field path string
---@field branch? string
---@field base? string
---@field isMain boolean
---@field isCurrent boolean
---@field dirty boolean
---@field ahead integer
---@field behind integer
---@field unrelated? string
---@field locked? boolean
---@field broken? boolean
---@field operation? string
---@field pushed? boolean
---@field pullRequest? {url: string, number?: integer, state: string}

---@alias ramet.SessionState 'idle'|'working'|'waiting'|'done'|'exited'|'interrupted'

---@class ramet.Session
---@field id string
---@field name string
---@field cwd string
---@field state ramet.SessionState
---@field turn integer
---@field closed boolean
---@field unseen boolean
---@field repo? string
---@field worktree? string
---@field branch? string
---@field pid? integer
---@field agent? string
---@field question? string
---@field exitCode? integer

---@class ramet.ChangedFile
---@field path string
---@field status 'added'|'modified'|'deleted'|'renamed'
---@field oldPath? string
---@field added? integer
---@field removed? integer
---@field oldContent? string
---@field newContent? string

---@class ramet.Preview
---@field path string
---@field into string
---@field commits integer
---@field dirty boolean
---@field files ramet.ChangedFile[]
---@field newFiles string[]
---@field conflicts string[]
---@field ignored? string[]
---@field fingerprint? string

---@class ramet.Operation
---@field undoId string
---@field summary string
---@field path string
---@field time integer
---@field undone boolean

---@class ramet.Conflict
---@field branches string[]
---@field paths string[]
---@field regions? {worktree: string, path: string, startLine: integer, otherBranch: string}[]

---@class ramet.QueueItem
---@field itemId string
---@field text string

---@class ramet.Queue
---@field items ramet.QueueItem[]
---@field paused boolean

---@class ramet.Prompt
---@field id string
---@field title string
---@field text string
---@field enabled boolean
---@field builtIn boolean
---@field edited boolean

---@class ramet.Error
---@field message string
---@field code? integer
---@field data? {kind?: string, hint?: string, paths?: string[], waive?: string[], undoId?: string}
