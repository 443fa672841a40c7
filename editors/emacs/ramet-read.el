;;; ramet-read.el --- Choosing worktrees, sessions and prompts  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Commands take the dashboard's row at point or the terminal's session when
;; there is one, and otherwise ask with completion.

;;; Code:

(require 'ramet-status)

(defvar-local ramet--row-function #'ignore
  "Returns the row at point, as a plist of `:worktree' and `:session'.")

(defvar ramet-prompt-history nil
  "The prompts that were typed for agents.")

(defun ramet--choose (prompt items label &optional annotate default)
  "Ask with PROMPT for one of ITEMS, and return it.
LABEL gives an item's text and ANNOTATE a note on it.  DEFAULT is an item."
  (let* ((choices (ramet--choices items label))
         (default (car (rassoc default choices)))
         (table (lambda (string predicate action)
                  (if (eq action 'metadata)
                      `(metadata (display-sort-function . identity)
                                 (annotation-function
                                  . ,(lambda (text)
                                       (and annotate (concat "  " (funcall annotate (cdr (assoc text choices))))))))
                    (complete-with-action action choices string predicate)))))
    (or (cdr (assoc (completing-read (format-prompt prompt default) table nil t nil nil default) choices))
        (user-error "Nothing was chosen"))))

(defun ramet--choices (items label)
  "Return an alist of ITEMS by their LABEL, which is numbered where it repeats."
  (let ((counts (make-hash-table :test #'equal)))
    (mapcar (lambda (item)
              (let* ((text (funcall label item))
                     (count (cl-incf (gethash text counts 0))))
                (cons (if (> count 1) (format "%s<%d>" text count) text) item)))
            items)))

;;;; Worktrees

(defun ramet--list-worktrees ()
  "Return the worktrees of the repository here."
  (ramet--items (ramet--request 'worktree/list :repo (ramet--here)) :worktrees))

(defun ramet--worktree-name (worktree)
  "Return the branch of WORKTREE, or its path if it has none."
  (or (plist-get worktree :branch) (plist-get worktree :path)))

(defun ramet--worktree-of (path worktrees)
  "Return the innermost of WORKTREES that has the server's PATH in it."
  (car (sort (seq-filter (lambda (worktree)
                           (string-prefix-p (file-name-as-directory (plist-get worktree :path))
                                            (file-name-as-directory path)))
                         worktrees)
             :key (lambda (worktree) (length (plist-get worktree :path))) :reverse t)))

(defun ramet--target (name)
  "Return the params for the worktree NAME: a branch, a path, or nil for here."
  (let ((name (or name (plist-get (ramet--worktree-of (ramet--here) (ramet--list-worktrees)) :path)
                  (user-error "%s is in no worktree" default-directory))))
    (list :repo (ramet--here) (if (string-prefix-p "/" name) :path :branch) name)))

(defun ramet--changes (worktree)
  "Return how far WORKTREE is from its base, such as \"+2 -1 dirty\"."
  (let ((ahead (plist-get worktree :ahead))
        (behind (plist-get worktree :behind))
        (related (not (plist-get worktree :unrelated))))
    (string-join (delq nil (list (and related (> ahead 0) (format "+%d" ahead))
                                 (and related (> behind 0) (format "-%d" behind))
                                 (and (ramet--true-p worktree :dirty) "dirty")))
                 " ")))

(defun ramet--read-worktree (prompt &optional skip-main)
  "Return the name of the worktree at point, or ask for one with PROMPT.
With SKIP-MAIN, the main checkout is not offered."
  (ramet--worktree-name
   (or (plist-get (funcall ramet--row-function) :worktree)
       (let* ((all (ramet--list-worktrees))
              (offered (seq-remove (lambda (worktree) (and skip-main (ramet--true-p worktree :isMain))) all)))
         (unless offered
           (user-error "This repository has no other worktree; make one with `ramet-new'"))
         (ramet--choose prompt offered #'ramet--worktree-name #'ramet--changes
                        (ramet--worktree-of (ramet--here) all))))))

(defun ramet--read-branch (prompt &optional default)
  "Ask with PROMPT for a new branch, or one that has no worktree.
DEFAULT is the answer to an empty input."
  (let ((branches (ramet--items (ramet--request 'worktree/branches :repo (ramet--here)) :branches)))
    (completing-read (format-prompt prompt default)
                     (delete-dups (cl-loop for branch in branches
                                           unless (plist-get branch :worktree) collect (plist-get branch :name)))
                     nil nil nil nil default)))

;;;; Sessions, agents and prompts

(defun ramet--sessions-in (worktree)
  "Return the known sessions of WORKTREE, the most urgent first."
  (sort (seq-filter (lambda (session) (equal (plist-get session :worktree) (plist-get worktree :path)))
                    ramet--sessions)
        :key #'ramet--urgency :reverse t))

(defun ramet--promptable-p (session)
  "Return non-nil if SESSION is a running agent.
A prompt that went to a shell would be run as a command."
  (and (plist-get session :agent) (ramet--running-p session)))

(defun ramet--read-session (prompt &optional predicate)
  "Return the id of the session at point, or ask for one with PROMPT.
Only those that satisfy PREDICATE count."
  (let* ((predicate (or predicate #'always))
         (all (seq-filter predicate (sort (ramet--list-sessions) :key #'ramet--urgency :reverse t)))
         (row (funcall ramet--row-function))
         (id (or ramet--session-id (plist-get (plist-get row :session) :id)))
         (near (seq-filter predicate (cond (id (delq nil (list (ramet--find-session id))))
                                           (row (ramet--sessions-in (plist-get row :worktree)))))))
    (unless all
      (user-error "There is no such session; start one with `ramet-task'"))
    (plist-get (if (length= near 1)
                   (car near)
                 (ramet--choose prompt (or near all) #'ramet--session-label
                                (lambda (session) (plist-get session :state)) (car (or near all))))
               :id)))

(defun ramet--installed-agents ()
  "Return the names of the agents that can be started."
  (or (cl-loop for agent in (ramet--items (ramet--request 'agent/list :repo (ramet--here)) :agents)
               when (ramet--true-p agent :installed) collect (plist-get agent :name))
      (user-error "No agent is on the server's PATH; `ramet doctor' says what it looks for")))

(defun ramet--library ()
  "Return the enabled entries of the prompt library."
  (seq-filter (lambda (prompt) (ramet--true-p prompt :enabled))
              (ramet--items (ramet--request 'prompt/list) :prompts)))

(defun ramet--read-prompt (prompt)
  "Ask with PROMPT for the text of a prompt.
An empty answer offers the prompt library."
  (let ((text (read-string (format "%s (empty for the library): " prompt) nil 'ramet-prompt-history)))
    (if (string-blank-p text)
        (plist-get (ramet--choose prompt (ramet--library) (lambda (entry) (plist-get entry :title))) :text)
      text)))

(defun ramet--one-line (text)
  "Return TEXT without its line breaks and other control characters."
  (replace-regexp-in-string "[[:cntrl:]]+" " " text))

(defun ramet--confirm (title lines question)
  "Show TITLE over LINES, and return non-nil on a yes to QUESTION."
  (save-window-excursion
    (with-current-buffer (get-buffer-create "*ramet question*")
      (special-mode)
      (let ((inhibit-read-only t))
        (erase-buffer)
        (insert (propertize title 'face 'bold) "\n\n" (string-join lines "\n") "\n"))
      (goto-char (point-min))
      (display-buffer (current-buffer) '(display-buffer-at-bottom (window-height . fit-window-to-buffer))))
    (unwind-protect (y-or-n-p question)
      (kill-buffer "*ramet question*"))))

(provide 'ramet-read)
;;; ramet-read.el ends here
