;;; ramet-finish.el --- Merging, publishing, removing and undoing  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; As commands these show what they would do and ask first.  Called from Lisp,
;; they just do it.

;;; Code:

(require 'dired)
(require 'ramet-worktrees)

(defun ramet--leave-removed (worktrees)
  "Move windows to the main checkout from those of WORKTREES that are gone.
Their buffers are killed, except for modified ones.  Diffs and terminals
move to the main checkout, so that commands still work in them."
  (dolist (worktree (seq-remove (lambda (worktree) (ramet--true-p worktree :broken)) worktrees))
    (let* ((path (plist-get worktree :path))
           (folder (file-name-as-directory (ramet--file-name path)))
           (remote-file-name-inhibit-cache t))
      (unless (file-exists-p folder)
        (dolist (buffer (append (seq-remove #'buffer-modified-p (ramet--buffers-in path))
                                (dired-buffers-for-dir-or-subdir folder)))
          (with-current-buffer buffer
            (dolist (window (get-buffer-window-list buffer nil t))
              (set-window-buffer window (ramet--counterpart path (plist-get (car worktrees) :path)))))
          (kill-buffer buffer))
        (dolist (buffer (buffer-list))
          (with-current-buffer buffer
            (when (and (not buffer-file-name) (string-prefix-p folder (or default-directory "")))
              (setq default-directory (file-name-as-directory (ramet--file-name (plist-get (car worktrees) :path)))))))))))

(defun ramet--change (method name params describe)
  "Request METHOD, which can be undone, for the worktree NAME with PARAMS.
DESCRIBE gets the worktree's name and the result, and says what was done."
  (let* ((target (ramet--target name))
         (worktrees (ramet--list-worktrees))
         (name (or name (ramet--worktree-name (ramet--worktree-of (ramet--here) worktrees)))))
    (ramet--perform method (append target params)
                    (lambda (result)
                      (ramet--leave-removed worktrees)
                      (ramet--say "%s; %s takes it back" (funcall describe name result)
                                  (substitute-command-keys "\\[ramet-undo]"))))))

(defun ramet--read-message (target)
  "Ask for the message that commits the work in the worktree TARGET."
  (let ((suggested (apply #'ramet--request 'worktree/message target)))
    (when (and (ramet--true-p suggested :offerAgent)
               (y-or-n-p "Let each worktree's agent write its commit messages, at the agent's usual cost? "))
      (ramet--request 'config/set :key "commit.generator" :value "agent")
      (setq suggested (apply #'ramet--request 'worktree/message target)))
    (read-string "Commit message: " (plist-get suggested :message))))

(defun ramet--describe-files (preview)
  "Return a line on each changed file in PREVIEW, those with a warning first."
  (let ((warnings (make-hash-table :test #'equal)))
    (pcase-dolist (`(,key . ,warning) '((:newFiles . "  untracked") (:needsReview . "  untracked, needs review")
                                        (:conflicts . "  would conflict")))
      (seq-doseq (path (plist-get preview key))
        (puthash path warning warnings)))
    (cl-flet ((warning (file) (gethash (plist-get file :path) warnings "")))
      (mapcar (lambda (file)
                (format "%-9s %s  %s%s" (plist-get file :status) (ramet--one-line (plist-get file :path))
                        (if (plist-get file :added)
                            (format "+%d -%d" (plist-get file :added) (plist-get file :removed))
                          "binary")
                        (propertize (warning file) 'face 'warning)))
              (sort (plist-get preview :files) :key #'warning :reverse t)))))

(defun ramet--confirm-work (verb)
  "Ask for a worktree to VERB, show its work, and ask whether to go on.
Return a list of its name and, if it has uncommitted work, a message."
  (let* ((name (ramet--read-worktree verb t))
         (_ (ramet--offer-to-save (ramet--target name)))
         (preview (apply #'ramet--request 'worktree/preview (ramet--target name))))
    (unless (ramet--confirm (format "%s against %s%s%s" name (plist-get preview :into)
                                    (pcase (plist-get preview :commits)
                                      (0 "")
                                      (1 ", 1 commit")
                                      (count (format ", %d commits" count)))
                                    (if (ramet--true-p preview :dirty) ", with uncommitted work" ""))
                            (ramet--describe-files preview)
                            (format "%s %s? " verb name))
      (user-error "Nothing was changed"))
    (list name (and (ramet--true-p preview :dirty) (ramet--read-message (ramet--target name))))))

(defun ramet-merge (&optional name message strategy keep)
  "Merge the worktree NAME into its base, and remove it unless KEEP.
Uncommitted work is committed first, with MESSAGE.  STRATEGY is \"merge\",
\"squash\" or \"rebase\".  A prefix argument asks for STRATEGY and KEEP."
  (interactive (append (ramet--confirm-work "Merge")
                       (and current-prefix-arg
                            (list (ramet--choose "Strategy" '("merge" "squash" "rebase") #'identity nil "merge")
                                  (y-or-n-p "Keep the worktree? ")))))
  (ramet--change 'worktree/merge name (list :message message :strategy strategy :keep (and keep t))
                 (lambda (name merged) (format "merged %s into %s" name (plist-get merged :into)))))

(defun ramet-publish (&optional name message force)
  "Push the worktree NAME, and open its pull request or find the open one.
Uncommitted work is committed first, with MESSAGE.  With FORCE, which a
prefix argument asks about, replace the remote branch under a lease."
  (interactive (append (ramet--confirm-work "Publish")
                       (list (and current-prefix-arg (yes-or-no-p "Replace the remote branch? ")))))
  (ramet--perform 'worktree/publish `(:message ,message :forceWithLease ,(and force t) ,@(ramet--target name))
                  (lambda (published)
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

(defun ramet-commit (&optional name message)
  "Commit the uncommitted work in the worktree NAME with MESSAGE."
  (interactive (ramet--confirm-work "Commit"))
  (ramet--perform 'worktree/commit `(:message ,message ,@(ramet--target name))
                  (lambda (result) (ramet--say "committed %.8s" (plist-get result :commit)))))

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

(defun ramet-undo (&optional id)
  "Take back the operation ID, or else the last one in this repository."
  (interactive
   (let ((operations (or (seq-remove (lambda (operation) (ramet--true-p operation :undone))
                                     (plist-get (ramet--request 'worktree/history :repo (ramet--here)) :operations))
                         (user-error "There is nothing to undo"))))
     (list (plist-get (ramet--choose "Undo" operations (lambda (operation) (plist-get operation :summary))
                                     #'ramet--describe-time (car operations))
                      :undoId))))
  (ramet--perform 'worktree/undo (list :repo (ramet--here) :undoId id)
                  (lambda (worktree) (ramet--say "restored %s" (ramet--worktree-name worktree)))))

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
