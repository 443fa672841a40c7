;;; ramet-status.el --- The mode line, and notices of agents  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Keeps a copy of the server's sessions, counts them in the mode line, and says
;; when one is done or waiting.

;;; Code:

(require 'ramet-connection)

(defface ramet-waiting '((t :inherit warning))
  "Face of a session that is blocked on the user."
  :group 'ramet)

(defface ramet-done '((t :inherit success))
  "Face of a session whose turn has ended."
  :group 'ramet)

(defface ramet-working '((t :inherit font-lock-keyword-face))
  "Face of a session whose turn is under way."
  :group 'ramet)

(defvar ramet-sessions-hook nil
  "Hook run when the sessions or their states have changed.")

(defvar ramet--sessions nil
  "Every session, as last heard from the server.")

(defvar-local ramet--session-id nil
  "The id of the session that this terminal buffer shows.")
(put 'ramet--session-id 'permanent-local t)

(defun ramet--state (session)
  "Return the state of SESSION as a symbol."
  (intern (plist-get session :state)))

(defun ramet--running-p (session)
  "Return non-nil if the program of SESSION is running."
  (not (memq (ramet--state session) '(exited interrupted))))

(defun ramet--urgency (session)
  "Return 2 if SESSION is waiting, 1 if it has finished unseen, and else 0."
  (cond ((eq (ramet--state session) 'waiting) 2)
        ((ramet--true-p session :unseen) 1)
        (t 0)))

(defun ramet--state-face (state)
  "Return the face for the session STATE."
  (pcase state ('waiting 'ramet-waiting) ('done 'ramet-done) ('working 'ramet-working) (_ 'shadow)))

(defun ramet--session-label (session)
  "Return the name of SESSION, with its branch."
  (let ((name (plist-get session :name))
        (branch (plist-get session :branch)))
    (if (and branch (not (equal branch name))) (format "%s in %s" name branch) name)))

(defun ramet--find-session (id)
  "Return the session that has ID, or nil."
  (seq-find (lambda (session) (equal id (plist-get session :id))) ramet--sessions))

(defun ramet--keep-sessions (reply)
  "Remember the sessions in the server's REPLY, and return them."
  (setq ramet--sessions (ramet--items reply :sessions))
  (force-mode-line-update t)
  (run-hooks 'ramet-sessions-hook)
  ramet--sessions)

(defun ramet--list-sessions ()
  "Return every session as it is now."
  (ramet--keep-sessions (ramet--request 'pty/list)))

(defun ramet-mode-line ()
  "Return the mode line's indicator, such as \" ramet[1 waiting, 2 working]\"."
  (let ((counts
         (cl-loop for state in '(waiting done working)
                  for count = (seq-count (lambda (session)
                                           (and (eq (ramet--state session) state)
                                                (or (not (eq state 'done)) (ramet--true-p session :unseen))))
                                         ramet--sessions)
                  when (> count 0)
                  collect (propertize (format "%d %s" count state) 'face (ramet--state-face state)))))
    (propertize (cond ((not (ramet--connected-p)) " ramet[offline]")
                      (counts (concat " ramet[" (string-join counts ", ") "]"))
                      (t " ramet"))
                'mouse-face 'mode-line-highlight
                'help-echo "mouse-1: Open ramet's dashboard"
                'local-map (make-mode-line-mouse-map 'mouse-1 'ramet))))

(defun ramet--watched-session ()
  "Return the id of the session that the user is looking at, or nil."
  (and (frame-focus-state) (buffer-local-value 'ramet--session-id (window-buffer))))

(defun ramet--keep-and-announce (id news reply)
  "Keep REPLY, and give the NEWS of session ID unless the user is looking at it."
  (ramet--keep-sessions reply)
  (if (equal id (ramet--watched-session))
      (ramet--fetch 'pty/seen (list :id id) #'ignore)
    (when-let* ((session (ramet--find-session id)))
      (ramet--say "%s %s" (ramet--session-label session) news))))

(defun ramet--hear-sessions (method params)
  "Follow the sessions through the notification METHOD, which has PARAMS."
  (when (memq method '(pty/state pty/done pty/changed pty/exit))
    (let ((news (pcase (list method (or (plist-get params :outcome) (plist-get params :state)))
                  ('(pty/done "completed") "is done")
                  ('(pty/done "failed") "has failed")
                  ('(pty/done "cancelled") "was interrupted")
                  ('(pty/state "waiting") (concat "is waiting: " (or (plist-get params :question) "it needs you"))))))
      (ramet--refresh 'pty/list nil (if news
                                        (apply-partially #'ramet--keep-and-announce (plist-get params :id) news)
                                      #'ramet--keep-sessions)))))

(defun ramet--follow-sessions ()
  "Show the indicator, and load the sessions of a new connection."
  (or global-mode-string (setq global-mode-string '("")))
  (add-to-list 'global-mode-string '(ramet-mode (:eval (ramet-mode-line))) t)
  (force-mode-line-update t)
  (ramet--fetch 'pty/list nil #'ramet--keep-sessions))

(add-hook 'ramet-connection-hook #'ramet--follow-sessions)
(add-hook 'ramet-notification-functions #'ramet--hear-sessions)

(provide 'ramet-status)
;;; ramet-status.el ends here
