;;; ramet-finish.el --- Merging, publishing, removing and undoing  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; As commands these show what they would do and ask first.  Called from Lisp,
;; they just do it.

;;; Code:

(require 'ramet-leftovers)

(defvar ramet--unused-messages nil
  "An alist of the commit messages that were typed but not used, by worktree path.")

(defun ramet--change (method name params describe)
  "Request METHOD, which can be undone, for the worktree NAME with PARAMS.
DESCRIBE gets the worktree's name and the result, and says what was done."
  (let* ((target (ramet--target name))
         (worktrees (ramet--list-worktrees))
         (name (or name (ramet--worktree-name (ramet--worktree-of (ramet--here) worktrees)))))
    (ramet--perform method (append target params)
                    (lambda (result)
                      (ramet--leave-removed worktrees)
                      (ramet--say "%s; %s %s takes it back" (funcall describe name result)
                                  (substitute-command-keys "\\[ramet-undo]") (plist-get result :undoId))))))

(defun ramet--read-message (target path)
  "Ask for the message that commits the work in the worktree TARGET, at PATH.
One that was typed there and never used is offered again."
  (let* ((offered (or (alist-get path ramet--unused-messages nil nil #'equal) (ramet--suggest-message target)))
         (typed (read-string "Commit message: " offered)))
    (unless (equal typed offered)
      (setf (alist-get path ramet--unused-messages nil nil #'equal) typed))
    typed))

(defun ramet--forget-message (message)
  "Stop offering MESSAGE, which has been used."
  (setq ramet--unused-messages (cl-delete message ramet--unused-messages :key #'cdr :test #'equal)))

(defun ramet--suggest-message (target)
  "Return the server's commit message for the work in the worktree TARGET."
  (let ((suggested (apply #'ramet--request 'worktree/message target)))
    (when (and (ramet--true-p suggested :offerAgent)
               (y-or-n-p "Let each worktree's agent write its commit messages, at the agent's usual cost? "))
      (ramet--request 'config/set :key "commit.generator" :value "agent")
      (setq suggested (apply #'ramet--request 'worktree/message target)))
    (plist-get suggested :message)))

(defun ramet--confirm-work (verb)
  "Ask for a worktree to VERB, show its work, and ask whether to go on.
Return a list of its name, a message if it has uncommitted work, and the
fingerprint of what was shown."
  (let* ((name (ramet--read-worktree verb t))
         (target (ramet--target name))
         (_ (ramet--offer-to-save target))
         (preview (ramet--confirm-preview verb target)))
    (list name
          (and (ramet--true-p preview :dirty) (ramet--read-message target (plist-get preview :path)))
          (plist-get preview :fingerprint))))

(defun ramet-merge (&optional name message strategy keep confirmed)
  "Merge the worktree NAME into its base, and remove it unless KEEP.
Uncommitted work is committed first, with MESSAGE.  STRATEGY is \"merge\",
\"squash\" or \"rebase\".  A prefix argument asks for STRATEGY and KEEP.
CONFIRMED is the fingerprint of the preview that the user saw."
  (interactive (pcase-let ((`(,name ,message ,confirmed) (ramet--confirm-work "Merge")))
                 (list name message
                       (and current-prefix-arg
                            (ramet--choose "Strategy" '("merge" "squash" "rebase") #'identity nil "merge"))
                       (and current-prefix-arg (y-or-n-p "Keep the worktree? "))
                       confirmed)))
  (ramet--change 'worktree/merge name (list :message message :strategy strategy :keep (and keep t) :confirmed confirmed)
                 (lambda (name merged)
                   (ramet--forget-message message)
                   (format "merged %s into %s%s" name (plist-get merged :into)
                           (if (or keep (ramet--true-p merged :removed))
                               ""
                             "; its worktree stays, as there is newer work in it")))))

(defun ramet-publish (&optional name message force confirmed)
  "Push the worktree NAME, and open its pull request or find the open one.
Uncommitted work is committed first, with MESSAGE.  With FORCE, which a
prefix argument asks about, replace the remote branch under a lease.
CONFIRMED is as for `ramet-merge'."
  (interactive (pcase-let ((`(,name ,message ,confirmed) (ramet--confirm-work "Publish")))
                 (list name message (and current-prefix-arg (yes-or-no-p "Replace the remote branch? ")) confirmed)))
  (ramet--perform 'worktree/publish
                  `(:message ,message :forceWithLease ,(and force t) :confirmed ,confirmed ,@(ramet--target name))
                  (lambda (published)
                    (ramet--forget-message message)
                    (let ((link (or (plist-get published :url) (plist-get published :compareUrl))))
                      (when link
                        (kill-new link))
                      (ramet--say "%s" (string-join (delq nil (list (concat "pushed to " (plist-get published :remote))
                                                                    (plist-get published :notice)
                                                                    (and link (concat link " (copied)"))))
                                                    "; "))))))

(defun ramet-finish ()
  "Merge or publish a worktree, according to the setting `worktree.finish'."
  (interactive)
  (let ((values (plist-get (ramet--request 'config/get :repo (ramet--here)) :values)))
    (call-interactively
     (if (equal (plist-get (plist-get values :worktree) :finish) "publish") #'ramet-publish #'ramet-merge))))

(defun ramet-commit (&optional name message confirmed)
  "Commit the uncommitted work in the worktree NAME with MESSAGE.
CONFIRMED is as for `ramet-merge'."
  (interactive (ramet--confirm-work "Commit"))
  (ramet--perform 'worktree/commit `(:message ,message :confirmed ,confirmed ,@(ramet--target name))
                  (lambda (result)
                    (ramet--forget-message message)
                    (ramet--say "committed %.8s" (plist-get result :commit)))))

(defun ramet-cleanup (&optional name)
  "End the sessions of the worktree NAME, and move it to the trash."
  (interactive (let ((name (ramet--read-worktree "Remove" t)))
                 (if (y-or-n-p (format "Remove the worktree of %s? " name))
                     (list name)
                   (user-error "Nothing was changed"))))
  (ramet--change 'worktree/cleanup name nil
                 (lambda (name result)
                   (format "removed %s %s its branch" name
                           (if (ramet--true-p result :branchDeleted) "and" "but kept")))))

(defun ramet-sweep ()
  "Show the worktrees whose work is merged, and ask to remove them."
  (interactive)
  (let ((worktrees (ramet--list-worktrees))
        (merged (ramet--items (ramet--request 'worktree/sweep :repo (ramet--here) :dryRun t) :removed)))
    (cond ((not merged) (ramet--say "no worktree is finished"))
          ((ramet--confirm "These are merged:" (mapcar #'ramet--worktree-name merged) "Remove them? ")
           (ramet--perform 'worktree/sweep
                           (list :repo (ramet--here)
                                 :worktrees (vconcat (mapcar (lambda (worktree) (plist-get worktree :path)) merged)))
                           (lambda (swept)
                             (ramet--leave-removed worktrees)
                             (ramet--say "removed %d of %d" (length (plist-get swept :removed)) (length merged))))))))

(defun ramet--describe-time (record)
  "Return when RECORD, an operation or a checkpoint, was made."
  (format-time-string "%b %e %R" (plist-get record :time)))

(defun ramet--read-operation ()
  "Ask for an operation that can be undone, and return its id.
The default is the last one: in a task's worktree, the last of that task."
  (let* ((operations (or (seq-remove (lambda (operation) (ramet--true-p operation :undone))
                                     (plist-get (ramet--request 'worktree/history :repo (ramet--here)) :operations))
                         (user-error "There is nothing to undo")))
         (list (ramet--request 'worktree/list :repo (ramet--here)))
         (here (ramet--worktree-of (ramet--here) (ramet--items list :worktrees)))
         (task (and here (not (ramet--true-p here :isMain))
                    (not (equal (plist-get here :branch) (plist-get list :defaultBranch)))
                    (plist-get here :path))))
    (plist-get (ramet--choose "Undo" operations
                              (lambda (operation)
                                (format "%s %s" (plist-get operation :undoId) (plist-get operation :summary)))
                              #'ramet--describe-time
                              (seq-find (lambda (operation) (or (not task) (equal task (plist-get operation :path))))
                                        operations))
               :undoId)))

(defun ramet-undo (&optional id)
  "Take back the operation ID, or else the last one.
In a task's worktree, that is the last one of that task."
  (interactive (list (ramet--read-operation)))
  (let ((may-ask this-command))
    (ramet--perform
     'worktree/undo (list :repo (ramet--here) :undoId id)
     (lambda (undone)
       (let ((news (concat "restored " (ramet--worktree-name undone) (ramet--describe-missing undone))))
         (ramet--say "%s" news)
         (when (and may-ask (ramet--true-p undone :canSetUp))
           (ramet--when-attended news (lambda () (ramet--offer-set-up (plist-get undone :path) news)))))))))

(defun ramet--offer-set-up (path news)
  "Give the NEWS, and offer to run the set-up hook of the worktree at PATH."
  (when (y-or-n-p (format "%s.  Run the set-up again? " (concat (upcase (substring news 0 1)) (substring news 1))))
    (ramet--perform 'worktree/setUp (list :repo path :path path)
                    (lambda (session)
                      (ramet--when-attended "the set-up is running" (lambda () (ramet-open (plist-get session :id))))))))

(defun ramet-rewind (name checkpoint)
  "Put the files of the worktree NAME back as they were at CHECKPOINT."
  (interactive
   (let* ((name (ramet--read-worktree "Rewind"))
          (checkpoints (or (ramet--items (apply #'ramet--request 'worktree/checkpoints (ramet--target name))
                                         :checkpoints)
                           (user-error "No agent has worked in %s" name))))
     (list name (plist-get (ramet--choose "Rewind to" (reverse checkpoints)
                                          (lambda (checkpoint)
                                            (let ((turn (plist-get checkpoint :turn)))
                                              (if (zerop turn) "the start" (format "the end of turn %d" turn))))
                                          #'ramet--describe-time)
                           :id))))
  (ramet--change 'worktree/rewind name (list :checkpoint checkpoint)
                 (lambda (name _) (format "rewound %s" name))))

(provide 'ramet-finish)
;;; ramet-finish.el ends here
