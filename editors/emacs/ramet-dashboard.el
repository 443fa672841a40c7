;;; ramet-dashboard.el --- A live table of worktrees and their sessions  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; One buffer for each repository.  What needs the user comes first.

;;; Code:

(require 'ramet-agents)
(require 'ramet-finish)
(require 'tabulated-list)
(require 'text-property-search)

(defvar-local ramet--repo nil
  "The server's path of the repository that this dashboard shows.")

(defvar-local ramet--worktrees nil
  "This dashboard's worktrees.")

(defvar-local ramet--conflicts nil
  "This dashboard's forecast conflicts.")

(defvar ramet--redraw-timer nil
  "The timer that draws the dashboards once for all that has just changed.")

(defvar ramet--queues (make-hash-table :test #'equal)
  "The queue of each session that a dashboard has shown, by id.")

(defun ramet--cell (text &optional face)
  "Return TEXT on one line, in FACE."
  (propertize (ramet--one-line (or text "")) 'face face))

(defun ramet--notes (&rest notes)
  "Return those of NOTES that are not nil, joined."
  (string-join (delq nil notes) "; "))

(defun ramet--worktree-notes (worktree)
  "Return what there is to know about WORKTREE besides how it has changed."
  (let* ((branch (plist-get worktree :branch))
         (rivals (cl-loop for conflict in ramet--conflicts
                          for branches = (ramet--items conflict :branches)
                          when (member branch branches) append (remove branch branches)))
         (request (plist-get worktree :pullRequest)))
    (ramet--notes (and rivals (ramet--cell (concat "conflicts with " (string-join rivals ", ")) 'warning))
                  (when-let* ((words (plist-get worktree :unrelated))) (ramet--cell words 'warning))
                  (and (ramet--true-p worktree :broken) (ramet--cell "broken" 'error))
                  (and (ramet--true-p worktree :locked) "locked")
                  (and (plist-get worktree :operation) (concat (plist-get worktree :operation) " in progress"))
                  (cond (request (ramet--cell (format "%s %s" (plist-get request :state) (plist-get request :url))))
                        ((ramet--true-p worktree :pushed) "pushed")))))

(defun ramet--session-entry (session)
  "Return the table's entry for SESSION."
  (let* ((queue (gethash (plist-get session :id) ramet--queues))
         (queued (length (plist-get queue :items))))
    (list (plist-get session :id)
          (vector (ramet--cell (concat "  " (plist-get session :name)))
                  (ramet--cell (plist-get session :state) (ramet--state-face (ramet--state session)))
                  (ramet--notes (and (plist-get session :question) (ramet--cell (plist-get session :question)))
                                (and (eql (ramet--urgency session) 1) (ramet--cell "new" 'ramet-done))
                                (and (plist-get session :exitCode) (format "status %d" (plist-get session :exitCode)))
                                (and (> queued 0)
                                     (format "%d queued%s" queued (if (ramet--true-p queue :paused) ", paused" "")))
                                (and (ramet--true-p session :closed) "closed"))))))

(defun ramet--dashboard-entries ()
  "Return the table's entries: each worktree, then its sessions."
  (cl-loop for worktree in (sort ramet--worktrees
                                 :key (lambda (worktree)
                                        (apply #'max 0 (mapcar #'ramet--urgency (ramet--sessions-in worktree))))
                                 :reverse t)
           collect (list (plist-get worktree :path)
                         (vector (ramet--cell (or (plist-get worktree :branch)
                                                  (format "%s (detached)"
                                                          (file-name-nondirectory (plist-get worktree :path))))
                                              'bold)
                                 (ramet--changes worktree)
                                 (ramet--worktree-notes worktree)))
           append (mapcar #'ramet--session-entry (ramet--sessions-in worktree))))

(defun ramet--dashboard-row ()
  "Return the worktree and the session at point, as a plist."
  (when-let* ((id (tabulated-list-get-id)))
    (let ((session (ramet--find-session id)))
      (list :session session
            :worktree (ramet--worktree-of (or (plist-get session :worktree) id) ramet--worktrees)))))

(defun ramet--draw-dashboard ()
  "Draw the current dashboard, leaving each window on its row."
  (let ((rows (mapcar (lambda (window) (cons window (tabulated-list-get-id (window-point window))))
                      (get-buffer-window-list nil nil t))))
    (setq tabulated-list-entries (ramet--dashboard-entries)
          tabulated-list-format
          `[("Worktree" ,(min 48 (apply #'max 18 (mapcar (lambda (entry) (1+ (string-width (aref (cadr entry) 0))))
                                                         tabulated-list-entries))))
            ("State" 15)
            ("Notes" 0)])
    (tabulated-list-init-header)
    (tabulated-list-print t)
    (pcase-dolist (`(,window . ,id) rows)
      (when-let* ((match (save-excursion
                           (goto-char (point-min))
                           (and id (text-property-search-forward 'tabulated-list-id id t)))))
        (set-window-point window (prop-match-beginning match))))))

(defun ramet--each-dashboard (function &optional repo)
  "Call FUNCTION in each dashboard, or only in that of REPO."
  (dolist (buffer (match-buffers '(derived-mode . ramet-dashboard-mode)))
    (with-current-buffer buffer
      (when (or (not repo) (equal repo ramet--repo))
        (funcall function)))))

(defun ramet--load (method variable key)
  "Request METHOD for this dashboard, and draw it once VARIABLE has the KEY."
  (let ((repo ramet--repo))
    (ramet--refresh method (list :repo repo)
                    (lambda (reply)
                      (ramet--each-dashboard (lambda () (set variable (ramet--items reply key))) repo)
                      (ramet--redraw-dashboards)))))

(defun ramet--load-worktrees ()
  "Load this dashboard's worktrees in the background."
  (ramet--load 'worktree/list 'ramet--worktrees :worktrees))

(defun ramet--load-conflicts ()
  "Load this dashboard's conflicts in the background."
  (ramet--load 'worktree/conflicts 'ramet--conflicts :conflicts))

(defun ramet--load-queue (id)
  "Load the queue of the session ID in the background."
  (ramet--fetch 'queue/list (list :id id)
                (lambda (queue)
                  (puthash id queue ramet--queues)
                  (ramet--redraw-dashboards))))

(defun ramet--load-dashboard (&rest _)
  "Load all of this dashboard in the background."
  (ramet--load-worktrees)
  (ramet--load-conflicts)
  (dolist (session (seq-filter (lambda (session) (plist-get session :agent)) ramet--sessions))
    (ramet--load-queue (plist-get session :id))))

(defun ramet--redraw-dashboards ()
  "Draw every dashboard in a moment."
  (unless ramet--redraw-timer
    (setq ramet--redraw-timer (run-at-time 0.05 nil (lambda ()
                                                      (setq ramet--redraw-timer nil)
                                                      (ramet--each-dashboard #'ramet--draw-dashboard))))))

(defun ramet--reload-dashboards ()
  "Load every dashboard in the background."
  (ramet--each-dashboard #'ramet--load-dashboard))

(defun ramet--hear-dashboard (method params)
  "Load what has changed according to the notification METHOD with PARAMS."
  (pcase method
    ('worktree/changed (ramet--each-dashboard #'ramet--load-worktrees (plist-get params :repo)))
    ('worktree/conflictsChanged (ramet--each-dashboard #'ramet--load-conflicts (plist-get params :repo)))
    ('queue/changed (ramet--load-queue (plist-get params :id)))))

(defun ramet-visit ()
  "Show the terminal of the session at point, or the worktree at point."
  (interactive nil ramet-dashboard-mode)
  (call-interactively (if (plist-get (ramet--dashboard-row) :session) #'ramet-open #'ramet-switch)))

(defvar-keymap ramet-dashboard-mode-map
  :doc "The dashboard's keys: these, and those of `ramet-menu'."
  "RET" #'ramet-visit
  "?" 'ramet-menu)

(define-derived-mode ramet-dashboard-mode tabulated-list-mode "Ramet"
  "A live table of a repository's worktrees and their sessions.

\\{ramet-dashboard-mode-map}"
  :interactive nil
  (setq ramet--row-function #'ramet--dashboard-row
        tabulated-list-padding 1
        mode-line-process " (? for keys)")
  (setq-local revert-buffer-function #'ramet--load-dashboard)
  (hl-line-mode 1))

;;;###autoload (autoload 'ramet "ramet" nil t)
(defun ramet (&optional directory)
  "Show the dashboard of the repository that DIRECTORY is in.
That is the current one; a prefix argument offers the recent projects."
  (interactive
   (and current-prefix-arg
        (list (ramet--file-name
               (plist-get (ramet--choose "Project" (ramet--items (ramet--request 'project/list) :recent)
                                         (lambda (project) (plist-get project :name))
                                         (lambda (project) (plist-get project :path)))
                          :path)))))
  (let* ((list (let ((default-directory (or directory default-directory)))
                 (ramet--request 'worktree/list :repo (ramet--here))))
         (repo (plist-get list :repo)))
    (ramet--list-sessions)
    (pop-to-buffer-same-window
     (or (seq-find (lambda (buffer) (equal repo (buffer-local-value 'ramet--repo buffer))) (buffer-list))
         (with-current-buffer (generate-new-buffer (format "*ramet %s*" (file-name-nondirectory repo)))
           (ramet-dashboard-mode)
           (current-buffer))))
    (setq default-directory (file-name-as-directory (ramet--file-name repo))
          ramet--repo repo
          ramet--worktrees (ramet--items list :worktrees))
    (ramet--draw-dashboard)
    (ramet--load-dashboard)))

(add-hook 'ramet-sessions-hook #'ramet--redraw-dashboards)
(add-hook 'ramet-connection-hook #'ramet--reload-dashboards)
(add-hook 'ramet-notification-functions #'ramet--hear-dashboard)

(provide 'ramet-dashboard)
;;; ramet-dashboard.el ends here
