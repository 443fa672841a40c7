;;; ramet-perform.el --- Long requests, and the way on from a refusal  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A command waits for its request only until the user types something: a merge
;; may run the whole test suite first.  A refusal comes with the choices that
;; lead on from it.  They are never put to a user who has gone on typing, since
;; a stray key could pick one.  Nor is that user taken to another buffer.

;;; Code:

(require 'ramet-buffers)
(require 'ramet-preview)
(require 'ramet-terminal)

(defvar ramet--cancellers nil
  "A function that cancels it for each long request under way, newest first.")

(defvar ramet--continuation nil
  "A function that goes on from the last reply that came in the background.")

(defvar ramet--unattended nil
  "Non-nil while a reply is handled that the user has stopped waiting for.")

(defun ramet--when-attended (news function)
  "Call FUNCTION, which takes the user's keys elsewhere, if they wait for it.
Otherwise give the NEWS, and leave it to `ramet-continue'."
  (if (not ramet--unattended)
      (funcall function)
    (let ((buffer (current-buffer))
          (directory default-directory))
      (setq ramet--continuation (lambda () (ramet--call-in buffer directory function))))
    (ramet--say "%s\n%s" news (substitute-command-keys "\\[ramet-continue] goes on from here"))))

(defun ramet--call-in (buffer directory function)
  "Call FUNCTION in BUFFER if that is still there, and else in DIRECTORY."
  (if (buffer-live-p buffer)
      (with-current-buffer buffer
        (funcall function))
    (with-temp-buffer
      (setq default-directory directory)
      (funcall function))))

(defun ramet--perform (method params on-success)
  "Request METHOD with PARAMS, and call ON-SUCCESS with the result."
  (ramet--ready-server)
  (run-hooks 'ramet--before-request-hook)
  (let* ((buffer (current-buffer))
         (directory default-directory)
         (reply nil)
         (in-background nil)
         (cancel nil)
         (earlier-remarks (length ramet--remarks))
         (finish (lambda ()
                   (if-let* ((error (cadr reply)))
                       (ramet--when-attended (ramet--describe-error error)
                                             (lambda () (ramet--refused error method params on-success)))
                     (when (string-prefix-p "worktree/" (symbol-name method))
                       (ramet--each-document #'ramet--revert-if-stale))
                     ;; The outcome would replace what the server has just said, so that is said again below it.
                     (let* ((remarks (nthcdr earlier-remarks (reverse ramet--remarks)))
                            (ramet--postscript (and remarks (mapconcat #'identity remarks "\n"))))
                       (funcall on-success (car reply)))))))
    (setq cancel
          (ramet--send method params
                       (lambda (result error)
                         (setq reply (list result error)
                               ramet--cancellers (delq cancel ramet--cancellers))
                         (when in-background
                           (let ((ramet--unattended t))
                             (ramet--call-in buffer directory finish))))))
    (push cancel ramet--cancellers)
    (condition-case nil
        (ramet--wait (lambda () (or reply (and (not executing-kbd-macro) (input-pending-p)))))
      (quit (funcall cancel)))
    (if reply
        (funcall finish)
      (setq in-background t))))

(defun ramet-cancel ()
  "Cancel the latest request that is still under way."
  (interactive)
  (funcall (or (car ramet--cancellers) (user-error "Nothing is under way"))))

(defun ramet-continue ()
  "Go on from a request that ended in the background.
That offers the ways on from a refusal, or visits what the request made."
  (interactive)
  (let ((continuation (or ramet--continuation (user-error "No request has ended in the background"))))
    (setq ramet--continuation nil)
    (funcall continuation)))

(defun ramet--approve (repo)
  "Show what the `.ramet.toml' of REPO would run, and approve it on a yes.
Return non-nil if it is approved now."
  (let* ((settings (ramet--request 'config/get :repo repo))
         (lines (ramet--items settings :untrusted)))
    (when (and lines (ramet--confirm (format "%s asks for this:" (plist-get settings :repoFile)) lines "Trust it? "))
      (ramet--request 'project/trust :repo repo :digest (plist-get settings :digest))
      (setq lines nil))
    (not lines)))

(defun ramet-trust ()
  "Show what this repository's `.ramet.toml' would run, and ask to approve it."
  (interactive)
  (when (ramet--approve (ramet--here))
    (ramet--say "nothing is left to approve in this repository")))

(defun ramet--find-worktree (target)
  "Return the worktree that the params TARGET name, or nil."
  (when-let* ((key (seq-find (lambda (key) (plist-get target key)) '(:path :branch))))
    (seq-find (lambda (worktree) (equal (plist-get worktree key) (plist-get target key)))
              (ramet--items (ramet--request 'worktree/list :repo (plist-get target :repo)) :worktrees))))

(defun ramet--offer-to-save (target)
  "Offer to save each modified buffer of the worktree that the params TARGET name."
  (when-let* ((worktree (ramet--find-worktree target))
              (buffers (seq-filter #'buffer-modified-p (ramet--buffers-in (plist-get worktree :path)))))
    (save-some-buffers nil (lambda () (memq (current-buffer) buffers)))))

(defun ramet--sync (target &optional agent)
  "Bring the base into the worktree that the params TARGET name.
Ask the session AGENT to resolve any conflicts, or else visit the first."
  (ramet--perform
   'worktree/sync target
   (lambda (synced)
     (let ((files (ramet--items synced :conflicts))
           (base (plist-get synced :base)))
       (cond ((not files) (ramet--say "up to date with %s" base))
             (agent
              (ramet--request 'queue/add :id (plist-get agent :id)
                              :text (format "Merging %s left conflicts in %s. Resolve them, keeping both sides' intent."
                                            base (string-join files ", ")))
              (ramet--say "asked %s to resolve the conflicts" (ramet--session-label agent)))
             (t
              (let ((news (format "resolve %s, then merge again" (string-join files ", "))))
                (ramet--when-attended
                 news
                 (lambda ()
                   (find-file (ramet--file-name (file-name-concat (plist-get (ramet--find-worktree target) :path)
                                                                  (car files))))
                   (ramet--say "%s" news))))))))))

(defun ramet--describe-missing (result)
  "Return a clause on what did not come back according to RESULT, or nil."
  (when-let* ((missing (ramet--items result :missing)))
    (concat ", without " (ramet--one-line (string-join missing ", ")))))

(defun ramet--restore (repo id)
  "Ask for a folder, and copy the files of the trash entry ID of REPO into it."
  (let ((folder (read-directory-name "Restore into the new folder: " (file-name-directory (ramet--file-name repo)))))
    (ramet--perform 'trash/restore
                    (list :repo repo :undoId id
                          :to (directory-file-name (or (ramet--server-path folder)
                                                       (user-error "%s is not on the server's machine" folder))))
                    (lambda (restored)
                      (ramet--say "restored the files into %s"
                                  (concat (plist-get restored :path) (ramet--describe-missing restored)))))))

(defun ramet--ways-forward (data method params retry)
  "Return the choices after a refusal with DATA of METHOD with PARAMS.
Each is a list of a key, a name and a function.  RETRY sends the request
again, with the params that it is given in addition."
  (let* ((target (cl-loop for key in '(:repo :path :branch) append (list key (plist-get params key))))
         (sessions (lambda ()
                     (ramet--list-sessions)
                     (when-let* ((worktree (ramet--find-worktree target)))
                       (ramet--sessions-in worktree))))
         (open (lambda (session)
                 (and session `((?o "open its terminal" ,(lambda () (ramet-open (plist-get session :id)))))))))
    (pcase (list (plist-get data :kind) method)
      (`("untrusted" ,_)
       (if (and (not (plist-get params :trust))
                (or (plist-get params :pr)
                    ;; With no setting to approve, it is a branch that holds a stranger's commits.
                    (and (memq method '(worktree/create task/start))
                         (not (ramet--items (ramet--request 'config/get :repo (plist-get params :repo)) :untrusted)))))
           `((?w "without hooks and copied files" ,(lambda () (funcall retry :trust :json-false)))
             (?t "trust its code" ,(lambda () (funcall retry :trust t))))
         `((?t "see it and trust it" ,(lambda () (when (ramet--approve (plist-get params :repo)) (funcall retry)))))))
      (`("needsReview" ,_)
       `((?i "include them"
             ,(lambda () (funcall retry :include (vconcat (plist-get params :include) (plist-get data :paths)))))))
      (`("unsavedBuffers" ,_)
       `((?s "save them" ,(lambda () (ramet--offer-to-save target) (funcall retry)))))
      ('("conflict" worktree/merge)
       (let ((agent (seq-find #'ramet--promptable-p (funcall sessions))))
         `((?s "sync and resolve" ,(lambda () (ramet--sync target)))
           ,@(and agent `((?a "ask the agent to resolve" ,(lambda () (ramet--sync target agent))))))))
      ('("busy" pty/send)
       `((?u "queue it" ,(lambda ()
                           (seq-doseq (id (plist-get params :ids))
                             (ramet--request 'queue/add :id id :text (plist-get params :text)))
                           (ramet--say "queued")))))
      ((guard (plist-get data :undoId))
       `((?r "restore its files into another folder"
             ,(lambda () (ramet--restore (plist-get params :repo) (plist-get data :undoId))))))
      (`(,(or "busy" "hookFailed") ,_) (funcall open (car (funcall sessions)))))))

(defun ramet--refused (error method params on-success)
  "Offer the ways on from ERROR, which answered METHOD with PARAMS.
ON-SUCCESS gets the result if one of them leads to it.  Outside a command,
and with no way on, signal a `user-error'."
  (let ((retry (lambda (&rest more)
                 (ramet--perform method
                                 (append more (cl-loop for (key value) on params by #'cddr
                                                       unless (plist-member more key) append (list key value)))
                                 on-success)))
        (data (plist-get error :data))
        (description (ramet--describe-error error)))
    (cond ((not this-command) (user-error "%s" description))
          ((and (equal (plist-get data :kind) "moved") (plist-get params :confirmed))
           (let ((verb (capitalize (string-remove-prefix "worktree/" (symbol-name method)))))
             (funcall retry :confirmed
                      (plist-get (ramet--confirm-preview verb params (plist-get error :message)) :fingerprint))))
          (t
           (let* ((waive (plist-get data :waive))
                  (ways (or (append (ramet--ways-forward data method params retry)
                                    (and waive `((?f "force" ,(lambda () (funcall retry :waive waive))))))
                            (user-error "%s" description)))
                  (choices `(,@(mapcar #'butlast ways) (?q "quit")))
                  (way (assq (car (read-multiple-choice (concat description "\nNext") choices)) ways)))
             (if way (funcall (nth 2 way)) (message nil)))))))

(provide 'ramet-perform)
;;; ramet-perform.el ends here
