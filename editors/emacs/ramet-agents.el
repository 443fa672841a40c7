;;; ramet-agents.el --- Starting and prompting agents  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A session is named by its id, or by its name or branch where that is
;; unambiguous.

;;; Code:

(require 'ramet-perform)

(defvar ramet-agent-history nil
  "The agents that were chosen for tasks.")

(defun ramet--suggest-branch (prompt)
  "Return a branch name made of the first words of PROMPT, or nil."
  (when-let* ((words (split-string (downcase prompt) "[^[:alnum:]]+" t)))
    (string-join (seq-take words 5) "-")))

;;;###autoload (autoload 'ramet-task "ramet" nil t)
(defun ramet-task (branch agents &optional prompt)
  "Start each of AGENTS on PROMPT, in a worktree of its own for BRANCH.
AGENTS is a list of profile names, which may repeat."
  (interactive
   (let* ((installed (ramet--installed-agents))
          (_ (ramet--fetch 'worktree/prepare (list :repo (ramet--here)) #'ignore))
          (prompt (read-string "Task: " nil 'ramet-prompt-history))
          (branch (ramet--read-branch "Branch" (ramet--suggest-branch prompt)))
          (default (or (car ramet-agent-history) (car installed))))
     (list branch
           (completing-read-multiple (format-prompt "Agents" default) installed nil t nil 'ramet-agent-history default)
           (and (not (string-blank-p prompt)) prompt))))
  (ramet--perform 'task/start (list :repo (ramet--here) :branch branch :agents (vconcat agents) :prompt prompt)
                  #'ramet--report-tasks))

(defun ramet--report-tasks (reply)
  "Say which tasks the server's REPLY has started."
  (ramet--say "started %s" (mapconcat (lambda (task) (ramet--session-label (plist-get task :session)))
                                      (plist-get reply :tasks) ", ")))

(defun ramet-retry (&optional name)
  "Run the failed set-up hook of the worktree NAME again, then its agent."
  (interactive (list (ramet--read-worktree "Retry the task in" t)))
  (ramet--perform 'task/retry (ramet--target name) #'ramet--report-tasks))

(defun ramet--spawn (name agent)
  "Start AGENT, or a shell if it is nil, in the worktree NAME, and show it."
  (let ((worktree (or (ramet--find-worktree (ramet--target name)) (user-error "%s has no worktree" name))))
    (ramet--perform 'pty/spawn
                    (list :repo (ramet--here) :cwd (plist-get worktree :path) :agent agent :attach :json-false)
                    (lambda (session)
                      (ramet--when-attended (concat "started " (ramet--session-label session))
                                            (lambda () (ramet-open (plist-get session :id))))))))

(defun ramet-shell (&optional name)
  "Start a shell in the worktree NAME, and show it."
  (interactive (list (ramet--read-worktree "Shell in")))
  (ramet--spawn name nil))

(defun ramet-agent (name agent)
  "Start AGENT in the worktree NAME, and show it."
  (interactive (list (ramet--read-worktree "Agent in") (ramet--choose "Agent" (ramet--installed-agents) #'identity)))
  (ramet--spawn name agent))

(defun ramet-next ()
  "Show the session that needs you most, in any project."
  (interactive)
  (let ((session (car (sort (seq-remove (lambda (session) (equal (plist-get session :id) ramet--session-id))
                                        (ramet--list-sessions))
                            :key #'ramet--urgency :reverse t))))
    (if (and session (> (ramet--urgency session) 0))
        (ramet-open (plist-get session :id))
      (ramet--say "no other session needs you"))))

(defun ramet--read-agent (prompt)
  "Return the id of the running agent at point, or ask for one with PROMPT."
  (ramet--read-session prompt #'ramet--promptable-p))

(defun ramet-broadcast (ids text)
  "Submit the prompt TEXT now to each of the sessions IDS."
  (interactive
   (let* ((repo (plist-get (ramet--request 'worktree/list :repo (ramet--here)) :repo))
          (choices (or (ramet--choices (seq-filter (lambda (session)
                                                     (and (ramet--promptable-p session)
                                                          (equal (plist-get session :repo) repo)))
                                                   (ramet--list-sessions))
                                       #'ramet--session-label)
                       (user-error "No agent runs in this repository")))
          (chosen (completing-read-multiple (format-prompt "Broadcast to" "all") choices nil t)))
     (list (cl-loop for (label . session) in choices
                    when (or (not chosen) (member label chosen)) collect (plist-get session :id))
           (ramet--read-prompt "Broadcast"))))
  (ramet--perform 'pty/send (list :ids (vconcat ids) :text text)
                  (lambda (_) (ramet--say "sent%s" (if (cdr ids) (format " to %d agents" (length ids)) "")))))

(defun ramet-send (id text)
  "Submit the prompt TEXT now to the session ID."
  (interactive (list (ramet--read-agent "Prompt") (ramet--read-prompt "Prompt")))
  (ramet-broadcast (list id) text))

(defun ramet-send-region (start end id text)
  "Send the lines from START to END to the session ID, after the prompt TEXT."
  (interactive (list (region-beginning) (region-end) (ramet--read-agent "Send the region to")
                     (ramet--read-prompt "About the region")))
  (let* ((root (and buffer-file-name (locate-dominating-file buffer-file-name ".git")))
         (source (if root (file-relative-name buffer-file-name root) (buffer-name))))
    (ramet-send id (format "%s\n\n%s:%d-%d\n```\n%s\n```" text source
                           (line-number-at-pos start t) (line-number-at-pos (max start (1- end)) t)
                           (string-trim-right (buffer-substring-no-properties start end) "\n")))))

(defun ramet-queue (id text)
  "Submit the prompt TEXT to the session ID when it is next free."
  (interactive (list (ramet--read-agent "Queue for") (ramet--read-prompt "Queue")))
  (ramet--request 'queue/add :id id :text text)
  (ramet--say "queued"))

(defun ramet-unqueue (id item)
  "Take the prompt ITEM off the queue of the session ID."
  (interactive
   (let* ((id (ramet--read-session "Queue of"))
          (items (or (ramet--items (ramet--request 'queue/list :id id) :items) (user-error "Its queue is empty"))))
     (list id (plist-get (ramet--choose "Take off the queue" items (lambda (item) (plist-get item :text))) :itemId))))
  (ramet--say "%d left in the queue" (length (plist-get (ramet--request 'queue/remove :id id :itemId item) :items))))

(defun ramet-resume-queue (id)
  "Let the paused queue of the session ID go on."
  (interactive (list (ramet--read-session "Resume the queue of")))
  (ramet--request 'queue/resume :id id)
  (ramet--say "the queue goes on"))

(defun ramet-resume (id)
  "Start the ended session ID again, in the same folder and conversation."
  (interactive (list (ramet--read-session "Resume" (lambda (session) (not (ramet--running-p session))))))
  (ramet--request 'pty/resume :id id)
  (ramet-open id))

(defun ramet-rename (id name)
  "Give the session ID another NAME."
  (interactive (list (ramet--read-session "Rename") (read-string "New name: ")))
  (ramet--request 'pty/rename :id id :name name))

(defun ramet-kill (id)
  "End the session ID, with every process that it started."
  (interactive (let* ((id (ramet--read-session "Kill"))
                      (session (ramet--find-session id))
                      (queued (mapcar (lambda (item) (ramet--one-line (plist-get item :text)))
                                      (plist-get (ramet--request 'queue/list :id id) :items)))
                      (question (format (if (ramet--running-p session) "End %s? " "Delete %s, which then cannot be resumed? ")
                                        (ramet--session-label session))))
                 (if (cond (queued (ramet--confirm "Its queue goes with it:" queued question))
                           ((eq (ramet--state session) 'exited))
                           (t (y-or-n-p question)))
                     (list id)
                   (user-error "Nothing was changed"))))
  (ramet--perform 'pty/kill (list :id id)
                  (lambda (_)
                    (when-let* ((buffer (ramet--terminal-buffer id)))
                      (kill-buffer buffer)))))

(provide 'ramet-agents)
;;; ramet-agents.el ends here
