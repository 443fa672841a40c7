;;; ramet-leftovers.el --- The buffers of a worktree that has been removed  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Whoever removes a worktree, its unmodified buffers give way to those of the
;; main checkout.  A modified one stays, but saving it does not make the folder
;; again: nobody would look for the edit there, and it would stand in the way of
;; undo.

;;; Code:

(require 'dired)
(require 'ramet-worktrees)

(defvar-local ramet--linked-worktree nil
  "The server's path of the linked worktree that held this buffer's file.")
(put 'ramet--linked-worktree 'permanent-local t)

(defvar ramet--repos (make-hash-table :test #'equal)
  "The main checkout of each linked worktree that has had a buffer, by path.")

(defun ramet--gone-p (path)
  "Return non-nil if there is nothing at the server's PATH."
  (let ((remote-file-name-inhibit-cache t))
    (not (file-exists-p (ramet--file-name path)))))

(defun ramet--refuse-stranded-save ()
  "Signal an error if the worktree of this buffer's file has been removed."
  (when (and ramet--linked-worktree buffer-file-name
             (string-prefix-p (file-name-as-directory ramet--linked-worktree)
                              (or (ramet--server-path buffer-file-name) ""))
             (ramet--gone-p ramet--linked-worktree))
    (user-error "Not saved: the worktree %s has been removed; %s" (file-name-nondirectory ramet--linked-worktree)
                (substitute-command-keys "\\[ramet-undo] brings it back, and \\[write-file] keeps the text elsewhere"))))
(put 'ramet--refuse-stranded-save 'permanent-local-hook t)

(defun ramet--remember-worktree ()
  "Note the linked worktree that the current buffer's document is in, if any."
  (when-let* ((root (locate-dominating-file (ramet--file-name (ramet--document-path ramet--document)) ".git"))
              ((file-regular-p (expand-file-name ".git" root)))
              (path (directory-file-name (ramet--server-path root))))
    (setq ramet--linked-worktree path)
    (add-hook 'write-contents-functions #'ramet--refuse-stranded-save nil t)
    (unless (gethash path ramet--repos)
      (ramet--refresh 'worktree/list (list :repo path)
                      (lambda (reply) (puthash path (plist-get reply :repo) ramet--repos))))))

(defun ramet--leave (path repo &optional untrashed)
  "Move windows from the removed worktree at PATH to the main checkout REPO.
Its buffers are killed, except for modified ones.  With UNTRASHED, its files
may be nowhere else, so those that REPO lacks stay too.  Commands in the buffers
that are left then act on REPO."
  (let ((folder (file-name-as-directory (ramet--file-name path))))
    (remhash path ramet--repos)
    (dolist (buffer (append (ramet--buffers-in path) (dired-buffers-for-dir-or-subdir folder)))
      (with-current-buffer buffer
        (unless (and ramet--document
                     (or (buffer-modified-p)
                         (and untrashed
                              (ramet--gone-p (concat repo (substring (ramet--document-path ramet--document)
                                                                     (length path)))))))
          (dolist (window (get-buffer-window-list buffer nil t))
            (set-window-buffer window (ramet--counterpart path repo)))
          (kill-buffer buffer))))
    (dolist (buffer (buffer-list))
      (with-current-buffer buffer
        (cond ((equal path ramet--linked-worktree) (setq ramet--fallback-folder repo))
              ((and (not buffer-file-name) (string-prefix-p folder (or default-directory "")))
               (setq default-directory (file-name-as-directory (ramet--file-name repo)))))))))

(defun ramet--leave-removed (worktrees)
  "Leave those of WORKTREES that are gone.  The first is the main checkout."
  (dolist (worktree worktrees)
    (when (and (not (ramet--true-p worktree :broken)) (ramet--gone-p (plist-get worktree :path)))
      (ramet--leave (plist-get worktree :path) (plist-get (car worktrees) :path)))))

(defun ramet--leave-removed-elsewhere (&optional repo)
  "Leave the worktrees that another program has removed, or only those of REPO."
  (when (ramet--connected-p)
    (dolist (path (hash-table-keys ramet--repos))
      (let ((main (gethash path ramet--repos)))
        (when (and main (equal main (or repo main)) (ramet--gone-p path) (not (ramet--gone-p main)))
          (ramet--leave path main t))))))

(defun ramet--hear-removals (method params)
  "Leave the worktrees that are gone, on the notification METHOD with PARAMS."
  (when (eq method 'worktree/changed)
    (ramet--leave-removed-elsewhere (plist-get params :repo))))

(add-hook 'ramet--document-hook #'ramet--remember-worktree)
(add-hook 'ramet-connection-hook #'ramet--leave-removed-elsewhere t)
(add-hook 'ramet-notification-functions #'ramet--hear-removals)

(provide 'ramet-leftovers)
;;; ramet-leftovers.el ends here
