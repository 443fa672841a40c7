;;; ramet-tests.el --- The package against the real server  -*- lexical-binding: t -*-

;;; Commentary:

;; Run by ../check.  Questions are answered with real keys; in batch mode a yes
;; needs RET after it.

;;; Code:

(require 'ramet-sandbox)
(require 'tramp)
(require 'tramp-sh)

(defun ramet-test-in (branch name)
  "Return NAME in the worktree of BRANCH, relative to the test's home."
  (format "shop.worktrees/%s/%s" branch name))

(defun ramet-test-task (branch prompt state)
  "Start the fake agent on PROMPT in BRANCH, and wait for its STATE."
  (ramet-task branch '("fake") prompt)
  (ramet-test-eventually (ramet-test-shows (format "ramet: fake.* in %s is %s" branch state))))

(defun ramet-test-prompts (branch)
  "Return what the agent in BRANCH has been told."
  (ramet-test-read (concat "~/prompts-" branch)))

;;;; Worktrees

(ramet-deftest ramet-new-and-switch-keep-the-file-and-the-place
  (goto-char 11)
  (ramet-new "café")
  (should (equal buffer-file-name (ramet-test-path (ramet-test-in "café" "cart.txt"))))
  (should (= (point) 11))
  (goto-char 6)
  (ramet-test-type "M-x ramet-switch RET ma TAB RET")
  (should (equal buffer-file-name (ramet-test-path "shop/cart.txt")))
  (should (= (point) 6)))

(ramet-deftest ramet-new-completes-branches-and-explains-a-refusal
  (ramet-test-run "git" "branch" "existing")
  (ramet-test-type "M-x ramet-new RET exi TAB RET")
  (should (equal buffer-file-name (ramet-test-path (ramet-test-in "existing" "cart.txt"))))
  (should (string-search "100%s..x" (cadr (should-error (ramet-new "100%s..x") :type 'user-error)))))

(ramet-deftest ramet-merge-is-reviewed-confirmed-and-undone
  (ramet-new "topic")
  (ramet-test-write (ramet-test-in "topic" "new.txt") "new\n")
  (save-window-excursion
    (ramet-review)
    (should (derived-mode-p 'diff-mode))
    (should (ramet-test-shows "^\\+new$" (current-buffer))))
  (should-error (ramet-test-type "M-x ramet-merge RET RET n RET") :type 'user-error)
  (ramet-test-type "M-x ramet-merge RET RET y RET SPC done RET")
  (should (equal (ramet-test-run "git" "log" "-1" "--format=%s") "Agent work done"))
  (should (equal buffer-file-name (ramet-test-path "shop/cart.txt")))
  (should-not (get-file-buffer (ramet-test-path (ramet-test-in "topic" "cart.txt"))))
  (ramet-test-type "M-x ramet-undo RET RET")
  (should-not (ramet-test-read "shop/new.txt"))
  (should (ramet-test-read (ramet-test-in "topic" "new.txt"))))

(ramet-deftest ramet-a-listing-follows-a-removal-too
  (ramet-test-write "ramet/config.toml" "[worktree]\nbranch-prefix = \"me/\"\n")
  (dired default-directory)
  (ramet-new "topic")
  (should (string-search "topic" default-directory))
  (ramet-cleanup "topic")
  (should (file-equal-p (buffer-local-value 'default-directory (window-buffer)) (ramet-test-path "shop/"))))

(ramet-deftest ramet-carry-commit-and-sweep
  (ramet-test-write "shop/new.txt" "new\n")
  (ramet-carry "topic")
  (should-not (ramet-test-read "shop/new.txt"))
  (ramet-commit "topic" "Carried")
  (ramet-test-run "git" "merge" "topic")
  (ramet-test-type "M-x ramet-sweep RET y RET")
  (should-not (ramet-test-read (ramet-test-in "topic" "new.txt")))
  (should (equal (ramet-test-run "git" "log" "-1" "--format=%s") "Carried")))

(ramet-deftest ramet-a-merge-from-its-diff-updates-the-base-and-can-be-undone-there
  (let ((base (current-buffer)))
    (ramet-new "topic")
    (ramet-test-write (ramet-test-in "topic" "cart.txt") "changed\n")
    (ramet-review)
    (ramet-merge)
    (should (ramet-test-shows "changed" base))
    (should (derived-mode-p 'diff-mode))
    (ramet-undo)
    (should (ramet-test-shows "three" base))))

(ramet-deftest ramet-a-user-who-has-gone-on-typing-stays-in-their-buffer
  (let ((unread-command-events (list ?x)))
    (ramet-new "topic"))
  (switch-to-buffer "notes")
  (ramet-test-eventually (ramet-test-shows "topic is ready"))
  (should (equal (buffer-name (window-buffer)) "notes"))
  (ramet-continue)
  (should (equal (buffer-file-name (window-buffer)) (ramet-test-path (ramet-test-in "topic" "cart.txt")))))

;;;; Buffers

(ramet-deftest ramet-a-huge-buffer-counts-as-unsaved-without-being-sent
  (ramet-new "topic")
  (ramet-test-write (ramet-test-in "topic" "huge.txt") (make-string (1+ ramet--longest-text) ?\n))
  (ramet-test-visit (ramet-test-in "topic" "huge.txt"))
  (insert "mine")
  (should (< (length (ramet--buffer-text)) 100))
  (should (string-search "unsaved" (cadr (should-error (ramet-merge) :type 'user-error))))
  (save-buffer)
  (ramet-merge))

(ramet-deftest ramet-unsaved-buffers-stop-every-client
  (ramet-new "topic")
  (insert "mine\200")
  (ramet-test-eventually (string-search "unsaved" (ramet-test-run "ramet" "merge" "topic")))
  (let ((coding-system-for-write 'utf-8))
    (ramet-test-type "M-x ramet-merge RET RET y y RET RET"))
  (should (string-prefix-p "mine" (ramet-test-read "shop/cart.txt"))))

(ramet-deftest ramet-a-latin-1-buffer-is-unsaved-when-it-is-first-reported
  (ramet-new "topic")
  (shell-command "printf 'caf\\351\\n' > menu.txt")
  (ramet-test-visit (ramet-test-in "topic" "menu.txt"))
  (insert "tea ")
  (ramet--close-document)
  (ramet--report-buffer)
  (should (string-search "unsaved" (cadr (should-error (ramet-merge) :type 'user-error)))))

(ramet-deftest ramet-a-buffer-that-an-agent-left-behind-is-not-unsaved
  (ramet-new "topic")
  (ramet-mode -1)
  (shell-command "echo agent > cart.txt")
  (ramet-merge "topic")
  (should (equal (ramet-test-read "shop/cart.txt") "agent\n")))

(ramet-deftest ramet-a-forced-cleanup-keeps-the-modified-buffer
  (ramet-new "topic")
  (insert "mine")
  (let ((buffer (current-buffer)))
    ;; The second refusal is about the lock file that Emacs keeps beside a modified one.
    (ramet-test-type "M-x ramet-cleanup RET RET y RET f f")
    (should-not (ramet-test-read (ramet-test-in "topic" "cart.txt")))
    (should (ramet-test-shows "mineone" buffer))))

(ramet-deftest ramet-a-conflict-is-marked-and-leads-to-a-sync
  (ramet-new "topic")
  (goto-char (point-min))
  (search-forward "three")
  (insert " here")
  (save-buffer)
  (ramet-test-commit "cart.txt" "one\ntwo\nthree there\nfour\nfive\n")
  (let ((overlay (car (ramet-test-eventually (overlays-in (point-min) (point-max))))))
    (should (equal (buffer-substring (overlay-start overlay) (overlay-end overlay)) "three here"))
    (should (string-search "main" (overlay-get overlay 'after-string))))
  (ramet-test-type "M-x ramet-merge RET RET y RET RET s")
  (should (ramet-test-shows "<<<<<<<" (current-buffer))))

;;;; Typed text and what was shown

(defun ramet-test-meanwhile (function &rest keys)
  "Type KEYS, among which <f5> is the moment at which FUNCTION is called."
  (keymap-global-set "<f5>" (lambda () (interactive) (funcall function)))
  (unwind-protect (apply #'ramet-test-type keys)
    (keymap-global-unset "<f5>")))

(defun ramet-test-questions (function)
  "Call FUNCTION, and return the text shown beside each question that it asked."
  (let* ((shown nil)
         (note (lambda ()
                 (when (equal (buffer-name) "*ramet question*")
                   (push (buffer-substring-no-properties (point-min) (point-max)) shown)))))
    (add-hook 'kill-buffer-hook note)
    (unwind-protect (funcall function)
      (remove-hook 'kill-buffer-hook note))
    (nreverse shown)))

(ramet-deftest ramet-a-file-that-comes-after-the-confirmation-is-asked-about
  (ramet-new "topic")
  (ramet-test-write "shop/.git/info/exclude" "*.notes\n")
  (ramet-test-write (ramet-test-in "topic" "my.notes") "mine\n")
  (ramet-test-write (ramet-test-in "topic" "new.txt") "new\n")
  (cl-flet ((add (name) (lambda () (ramet-test-write (ramet-test-in "topic" name) "late\n"))))
    (should-error (ramet-test-meanwhile (add "late.txt") "M-x ramet-merge RET RET y RET SPC typed <f5> RET n RET")
                  :type 'user-error)
    (should-not (ramet-test-read "shop/new.txt"))
    (let ((shown (ramet-test-questions
                  (lambda () (ramet-test-meanwhile (add "later.txt") "M-x ramet-merge RET RET y RET <f5> RET y RET")))))
      (should (equal (mapcar (lambda (text) (and (string-search "later.txt" text) t)) shown) '(nil t)))
      (should (string-match-p "ignored +my.notes" (car shown)))))
  (should (ramet-test-read "shop/later.txt"))
  (should (equal (ramet-test-run "git" "log" "-1" "--format=%s") "Agent work typed"))
  (ramet-test-eventually (ramet-test-shows "my.notes")))

(ramet-deftest ramet-force-lifts-only-what-was-shown
  (ramet-task "topic" '("fake") "await never")
  (ramet-test-eventually (ramet-test-prompts "topic"))
  (ramet-test-eventually (string-search "working" (ramet-mode-line)))
  (ramet-switch "topic")
  (let ((create-lockfiles nil))
    (insert "mine"))
  (ramet-test-type "M-x ramet-cleanup RET RET y RET f q")
  (should (ramet-test-read (ramet-test-in "topic" "cart.txt")))
  (ramet-test-type "M-x ramet-cleanup RET RET y RET f f")
  (should-not (ramet-test-read (ramet-test-in "topic" "cart.txt"))))

(ramet-deftest ramet-saving-after-a-review-writes-only-what-was-edited
  (ramet-test-commit "gone.txt" "gone\n")
  (ramet-new "topic")
  (shell-command "printf 'caf\\351\\n' > menu.txt; printf '%%PDF\\0\\377\\r\\n' > scan.bin")
  (let ((hashes (ramet-test-run "git" "-C" default-directory "hash-object" "menu.txt" "scan.bin")))
    (dolist (name '("menu.txt" "scan.bin" "gone.txt" "cart.txt"))
      (find-file name))
    (save-window-excursion (ramet-review))
    (delete-file "gone.txt")
    (ramet-test-visit (ramet-test-in "topic" "cart.txt"))
    (insert "mine")
    (ramet-test-type "M-x ramet-merge RET RET ! y RET RET")
    (should (equal (ramet-test-run "git" "rev-parse" "main:menu.txt" "main:scan.bin") hashes)))
  (should (string-prefix-p "mine" (ramet-test-read "shop/cart.txt")))
  (should-not (ramet-test-read "shop/gone.txt")))

(ramet-deftest ramet-text-typed-during-a-slow-hook-keeps-the-worktree
  (ramet-test-write "shop/.git/hooks/post-merge"
                    (format "#!/bin/sh\ncd %s; touch started; until test -e go; do sleep 0.05; done\n" ramet-test-home))
  (set-file-modes (ramet-test-path "shop/.git/hooks/post-merge") #o755)
  (ramet-new "topic")
  (ramet-test-write (ramet-test-in "topic" "new.txt") "new\n")
  (let ((unread-command-events (list ?x)))
    (ramet-merge "topic"))
  (ramet-test-eventually (ramet-test-read "started"))
  (let ((create-lockfiles nil))
    (insert "mine"))
  (ramet--list-sessions)
  (ramet-test-write "go" "")
  (ramet-test-eventually (ramet-test-shows "its worktree stays"))
  (save-buffer)
  (should (string-prefix-p "mine" (ramet-test-read (ramet-test-in "topic" "cart.txt")))))

(ramet-deftest ramet-two-projects-keep-their-reviews-apart
  (ramet-test-run "git" "clone" "." "../blog")
  (cl-flet ((review (project)
              (ramet-test-visit (concat project "/cart.txt"))
              (ramet-new "topic")
              (ramet-test-write (format "%s.worktrees/topic/%s.txt" project project) "new\n")
              (ramet-review "topic")
              (current-buffer)))
    (let ((first (review "shop")))
      (review "blog")
      (switch-to-buffer first)
      (should (ramet-test-shows "shop.txt" first))))
  (ramet-test-type "M-x ramet-merge RET RET y RET RET")
  (should (ramet-test-read "shop/shop.txt"))
  (should-not (ramet-test-read "blog/blog.txt")))

(ramet-deftest ramet-with-no-merge-base-the-diff-and-the-dashboard-say-so
  (ramet-new "pages")
  (ramet-test-run "git" "-C" (ramet-test-path (ramet-test-in "pages" "")) "commit" "--amend" "-m" "Another root")
  (ramet-test-write (ramet-test-in "pages" "new.txt") "new\n")
  (ramet-review "pages")
  (should (string-search "Only uncommitted work is shown" header-line-format))
  (ramet)
  (ramet-test-eventually (ramet-test-shows "unrelated history" (current-buffer))))

(ramet-deftest ramet-buffers-leave-a-worktree-that-another-program-removes
  (ramet-new "topic")
  (ramet-test-eventually (gethash ramet--linked-worktree ramet--repos))
  (ramet-test-run "ramet" "cleanup" "topic")
  (ramet-test-eventually (equal (buffer-file-name (window-buffer)) (ramet-test-path "shop/cart.txt")))
  (should-not (get-file-buffer (ramet-test-path (ramet-test-in "topic" "cart.txt")))))

(ramet-deftest ramet-a-left-over-buffer-does-not-make-its-folder-again
  (ramet-new "topic")
  (insert "mine")
  (ramet-test-eventually (gethash ramet--linked-worktree ramet--repos))
  (ramet-test-run "ramet" "cleanup" "topic" "--force")
  (ramet-test-eventually ramet--fallback-folder)
  (should (string-search "has been removed" (cadr (should-error (ramet-test-type "C-x C-s y RET") :type 'user-error))))
  (should-not (file-exists-p (ramet-test-path (ramet-test-in "topic" ""))))
  (ramet-test-type "M-x ramet-undo RET RET C-x C-s")
  (should (string-prefix-p "mine" (ramet-test-read (ramet-test-in "topic" "cart.txt")))))

(ramet-deftest ramet-an-edit-in-an-indirect-buffer-is-unsaved
  (ramet-new "topic")
  (let ((create-lockfiles nil))
    (dolist (clone '(nil t))
      (let ((indirect (make-indirect-buffer (current-buffer) "indirect" clone)))
        (with-current-buffer indirect
          (insert "mine"))
        (ramet-test-eventually (string-search "unsaved" (ramet-test-run "ramet" "merge" "topic" "--keep")))
        (kill-buffer indirect))
      (should (string-search "unsaved" (cadr (should-error (ramet-cleanup "topic") :type 'user-error))))
      (save-buffer)
      (ramet-commit "topic" "Saved"))))

(ramet-deftest ramet-the-guard-holds-from-outside-a-repository-and-after-a-crash-or-restart
  (ramet-test-run "git" "worktree" "add" "-b" "topic" (ramet-test-path (ramet-test-in "topic" "")))
  (let ((default-directory (ramet-test-path "")))
    (ramet-mode 1))
  (ramet-test-visit (ramet-test-in "topic" "cart.txt"))
  (let ((create-lockfiles nil))
    (insert "mine"))
  (dolist (end (list #'ignore
                     (lambda (pid) (signal-process pid 'SIGKILL))
                     (lambda (_) (ramet-test-run "ramet" "stop" "--yes"))))
    (let ((pid (plist-get (ramet--request 'ramet/status) :pid)))
      (funcall end pid)
      (unless (eq end #'ignore)
        (ramet-test-eventually
         (and (ramet--connected-p)
              (not (eql pid (or (ignore-error user-error (plist-get (ramet--request 'ramet/status) :pid)) pid)))))))
    (should (string-search "unsaved" (ramet-test-run "ramet" "cleanup" "topic")))))

(ramet-deftest ramet-switching-keeps-undo-history-and-the-mark
  (ramet-test-type "C-SPC mine C-x C-s")
  (ramet-new "topic")
  (ramet-switch "main")
  (should (= (mark t) 1))
  (primitive-undo 9 buffer-undo-list)
  (should (string-prefix-p "one" (buffer-string))))

(ramet-deftest ramet-deleting-an-interrupted-session-shows-its-queue
  (ramet-test-task "topic" "ask" "waiting")
  (ramet-queue "topic" "a long thought")
  (signal-process (plist-get (ramet--request 'ramet/status) :pid) 'SIGKILL)
  (ramet-test-eventually (equal (plist-get (car ramet--sessions) :state) "interrupted"))
  (should (string-search "a long thought"
                         (car (ramet-test-questions
                               (lambda () (should-error (ramet-test-type "M-x ramet-kill RET RET n RET")))))))
  (should (length= (plist-get (ramet--request 'queue/list :id "topic") :items) 1)))

;;;; Undo

(ramet-deftest ramet-undo-in-a-task-leaves-other-tasks-alone
  (ramet-new "other")
  (ramet-test-write (ramet-test-in "other" "new.txt") "new\n")
  (ramet-new "topic")
  (ramet-merge "other")
  (should-error (ramet-test-type "M-x ramet-undo RET RET") :type 'user-error)
  (should-error (ramet-undo) :type 'user-error)
  (should (ramet-test-read "shop/new.txt"))
  (with-current-buffer (messages-buffer)
    (goto-char (point-max))
    (re-search-backward "ramet-undo \\([^ ]+\\) takes it back")
    (setq kill-ring (list (match-string 1))
          kill-ring-yank-pointer kill-ring))
  (ramet-test-type "M-x ramet-undo RET C-y TAB RET")
  (should-not (ramet-test-read "shop/new.txt")))

(ramet-deftest ramet-a-refused-undo-offers-another-folder
  (ramet-new "topic")
  (ramet-test-write (ramet-test-in "topic" "new.txt") "new\n")
  (ramet-test-type "M-x ramet-cleanup RET RET y RET f")
  (ramet-test-write (ramet-test-in "topic" "squatter.txt") "")
  (ramet-test-type "M-x ramet-undo RET RET r rescued RET")
  (should (equal (ramet-test-read "rescued/new.txt") "new\n")))

(ramet-deftest ramet-undo-names-a-cache-that-did-not-come-back-and-runs-the-set-up-again
  (ramet-test-write "ramet/config.toml" "[hooks]\npost-create = \"touch ready\"\n")
  (ramet-test-write "shop/.git/info/exclude" "__pycache__\n")
  (ramet-test-run "git" "worktree" "add" "-b" "topic" (ramet-test-path (ramet-test-in "topic" "")))
  (ramet-test-write (ramet-test-in "topic" "__pycache__/cart.pyc") "")
  (ramet-test-run "ramet" "cleanup" "topic")
  (ramet-test-run "ramet" "stop" "--yes")
  ;; The trash drops the caches of an entry that is more than a day old.
  (let ((manifest (car (file-expand-wildcards (ramet-test-path "shop/.git/ramet/operations/*/manifest.jsonl")))))
    (with-temp-file manifest
      (insert-file-contents manifest)
      (re-search-forward "\"time\":[0-9]+")
      (replace-match (format "\"time\":%d" (- (float-time) (* 2 86400))))))
  (ramet-test-run "ramet" "trash")
  (ramet-test-type "M-x ramet-undo RET RET y RET")
  (should (ramet-test-shows "restored topic, without __pycache__/"))
  (ramet-test-eventually (ramet-test-read (ramet-test-in "topic" "ready"))))

;;;; Questions

(ramet-deftest ramet-a-secret-is-included-only-on-request
  (ramet-new "topic")
  (ramet-test-write (ramet-test-in "topic" ".env.production") "KEY=1\n")
  (ramet-test-type "M-x ramet-merge RET RET y RET RET q")
  (should-not (ramet-test-read "shop/.env.production"))
  (ramet-test-type "M-x ramet-merge RET RET y RET RET i")
  (should (ramet-test-read "shop/.env.production")))

(ramet-deftest ramet-a-confirmation-starts-with-the-new-files-one-a-line
  (ramet-new "topic")
  (ramet-test-write (ramet-test-in "topic" "cart.txt") "changed\n")
  (ramet-test-write (ramet-test-in "topic" "z\nz") "new\n")
  (should (equal (ramet--describe-files (ramet--request 'worktree/preview :branch "topic"))
                 '("added     z z  +1 -0  untracked" "modified  cart.txt  +1 -5"))))

(ramet-deftest ramet-a-hook-runs-only-once-it-is-trusted
  (ramet-test-commit ".ramet.toml" "[hooks]\npost-create = \"touch ready\"\n")
  (ramet-test-type "M-x ramet-new RET topic RET t n RET")
  (should-not (ramet-test-read (ramet-test-in "topic" "cart.txt")))
  (ramet-test-type "M-x ramet-new RET topic RET t y RET")
  (ramet-test-eventually (ramet-test-read (ramet-test-in "topic" "ready"))))

(ramet-deftest ramet-a-branch-with-a-strangers-commits-can-be-checked-out-without-hooks
  (ramet-test-write "ramet/config.toml" "[hooks]\npost-create = \"true\"\n")
  (let ((path (plist-get (ramet--request 'worktree/create :branch "theirs" :trust :json-false) :path)))
    (ramet-test-run "git" "-C" path "commit" "--allow-empty" "--message" "Theirs"))
  (ramet-test-run "git" "branch" "topic" "theirs")
  (ramet-test-type "M-x ramet-new RET topic RET w")
  (should (ramet-test-read (ramet-test-in "topic" "cart.txt"))))

(ramet-deftest ramet-a-passphrase-is-asked-for-and-never-logged
  (ramet-test-run "git" "clone" "--bare" "." "../origin.git")
  (ramet-test-run "git" "remote" "add" "origin" (ramet-test-path "origin.git"))
  (ramet-test-write "shop/.git/hooks/pre-push" "#!/bin/sh\ntest \"$(\"$SSH_ASKPASS\" 'Passphrase:')\" = sesame\n")
  (set-file-modes (ramet-test-path "shop/.git/hooks/pre-push") #o755)
  (ramet-new "topic")
  (ramet-test-write (ramet-test-in "topic" "new.txt") "new\n")
  (ramet-test-type "M-x ramet-publish RET RET y RET RET sesame RET")
  (should (equal (ramet-test-run "git" "--git-dir=../origin.git" "show" "topic:new.txt") "new"))
  (should-not (seq-find (lambda (buffer) (ramet-test-shows "sesame" buffer))
                        (seq-remove #'buffer-file-name (buffer-list)))))

(ramet-deftest ramet-a-long-merge-yields-to-typing-and-can-be-cancelled
  (ramet-test-write "ramet/config.toml" "[hooks]\npre-merge = \"touch ../../started; sleep 600\"\n")
  (ramet-new "topic")
  (ramet-test-write (ramet-test-in "topic" "new.txt") "new\n")
  (let ((unread-command-events (list ?x)))
    (ramet-merge "topic"))
  (ramet-test-eventually (ramet-test-read "started"))
  (ramet-cancel)
  (ramet-test-eventually (ramet-test-shows "cancelled"))
  (should-not (ramet-test-read "shop/new.txt")))

;;;; Agents

(ramet-deftest ramet-the-dashboard-is-live-and-puts-who-waits-first
  (ramet)
  (ramet-test-task "calm" "write new.txt new" "done")
  (ramet-test-task "urgent" "ask" "waiting: May I\\?")
  (ramet-queue "urgent" "later")
  (should (equal (ramet-mode-line) " ramet[1 waiting, 1 done]"))
  (ramet-test-eventually
   (ramet-test-shows "\\` urgent.*\n +fake-2 +waiting +May I\\?; 1 queued\n calm +dirty.*\n +fake +done +new\n main"
                     (current-buffer)))
  (goto-char (point-min))
  (ramet-test-type "E later RET")
  (ramet-test-eventually (not (ramet-test-shows "queued" (current-buffer))))
  (ramet-test-type "C-n R named RET")
  (ramet-test-eventually (ramet-test-shows "named +waiting" (current-buffer)))
  (ramet-test-type "k y RET")
  (ramet-test-eventually (equal (ramet-mode-line) " ramet[1 done]")))

(ramet-deftest ramet-prompts-reach-agents-and-never-a-shell
  (ramet-test-task "one" "hello" "done")
  (ramet-test-task "two" "hello" "done")
  (save-window-excursion (ramet-shell "main"))
  (ramet-test-type "M-x ramet-broadcast RET RET touch SPC oops RET")
  (ramet-test-eventually (equal (ramet-test-prompts "one") "hello\ntouch oops\n"))
  (ramet-test-eventually (equal (ramet-test-prompts "two") "hello\ntouch oops\n"))
  (ramet-test-run "ramet" "wait" "one")
  (ramet-send-region 5 15 "one" "Explain")
  (ramet-test-eventually (string-match-p "Explain.*cart.txt:2-3.*two.*three" (string-replace "\n" " " (ramet-test-prompts "one"))))
  (should-not (ramet-test-read "shop/oops")))

(ramet-deftest ramet-a-turn-is-shown-and-rewound
  (ramet-test-task "topic" "write new.txt new" "done")
  (ramet-test-eventually (length= (plist-get (ramet--request 'worktree/checkpoints :branch "topic") :checkpoints) 2))
  (ramet-review-turn "topic")
  (should (ramet-test-shows "^\\+new$" (current-buffer)))
  (ramet-test-type "M-x ramet-rewind RET RET the SPC start RET")
  (should-not (ramet-test-read (ramet-test-in "topic" "new.txt"))))

(defun ramet-test-terminal (emulator)
  "Answer a waiting agent in EMULATOR, and find it again in a new buffer."
  (unless (locate-library (symbol-name emulator))
    (ert-skip "Not installed"))
  (let ((ramet-terminal emulator))
    (ramet-test-task "topic" "ask" "waiting")
    (ramet-next)
    (should (derived-mode-p (intern (format "%s-mode" emulator))))
    (ramet-test-eventually (ramet-test-shows "May I" (current-buffer)))
    (process-send-string nil "y\r")
    (ramet-test-eventually (ramet-test-shows "finished: ask" (current-buffer)))
    (kill-buffer)
    (ramet-open "topic")
    (ramet-test-eventually (ramet-test-shows "finished: ask" (current-buffer)))
    (should-not (ramet-test-shows "a title\\|7501\\|\e" (current-buffer)))))

(ramet-deftest ramet-term (ramet-test-terminal 'term))
(ramet-deftest ramet-vterm
  (ramet-test-terminal 'vterm)
  (ramet-test-write "order" "\e]51;Efind-file visited\e\\printed\n")
  (let ((ramet-terminal 'vterm))
    (ramet-shell))
  (ramet-test-eventually (ramet-test-shows "[$#]" (current-buffer)))
  (process-send-string nil (format "cat %s\r" (ramet-test-path "order")))
  (ramet-test-eventually (ramet-test-shows "printed" (current-buffer)))
  (should-not (get-buffer "visited")))
(ramet-deftest ramet-eat
  ;; Early versions of eat fail on a query for colours, which batch mode lacks.
  (cl-letf (((symbol-function 'color-values) (lambda (&rest _) (list 0 0 0))))
    (ramet-test-terminal 'eat)))

(ert-deftest ramet-term-gets-the-same-output-wherever-it-is-cut ()
  (let ((output "a\e]0;title\a\e[1mb\e]8;;x\e\\\e[>4;2m\e[2 q\e(B\e=\e[?1049h\e[?u\eP+q\e\\c\e[?25l\e[12G"))
    (dotimes (cut (length output))
      (let* ((first (ramet--term-clean (substring output 0 cut)))
             (second (ramet--term-clean (concat (cdr first) (substring output cut)))))
        (should (equal (concat (car first) (car second)) "a\e[1mb\e[47hc\e[?25l\r\e[11C"))))))

;;;; The connection

(ramet-deftest ramet-a-storm-of-notifications-costs-few-requests
  (ramet--list-sessions)
  (let* ((before (slot-value ramet--server 'last-id))
         (served nil))
    (dotimes (number 500)
      (ramet--refresh 'prompt/list nil (lambda (_) (push number served))))
    (ramet-test-eventually (length= served 500))
    (should (<= (- (slot-value ramet--server 'last-id) before) 3))))

(ramet-deftest ramet-a-bad-server-command-is-explained
  (let ((ramet-server-command '("no-such-ramet" "serve")))
    (should (string-search "ramet-server-command" (cadr (should-error (ramet) :type 'user-error)))))
  (let ((ramet-server-command '("sh" "-c" "echo no route to host >&2")))
    (should (string-search ": no route to host" (cadr (should-error (ramet) :type 'user-error))))))

(ramet-deftest ramet-comes-back-after-a-daemon-crash
  (ramet-test-task "topic" "hello" "done")
  (ramet)
  (signal-process (plist-get (ramet--request 'ramet/status) :pid) 'SIGKILL)
  (ramet-test-eventually (ramet-test-shows "fake +interrupted" (current-buffer)))
  (ramet-open "topic")
  (ramet-test-eventually (ramet-test-shows "fake>" (current-buffer))))

(defun ramet-test-over-ssh (body)
  "Call BODY with the process of a real sshd, which leads to the server."
  (let ((sshd (make-process :name "sshd" :buffer "sshd" :connection-type 'pipe :noquery t
                            :command `(,(expand-file-name "tests/support/sshd" ramet-test-project) ,(ramet-test-path "ssh")
                                       ,@(mapcar (lambda (name) (concat name "=" (getenv name)))
                                                 '("HOME" "RAMET_HOME" "PATH" "SHELL" "TERM")))))
        (ramet-server-command `("ssh" "-F" ,(ramet-test-path "ssh/ssh_config") "ramet-test" "ramet" "serve")))
    (unwind-protect
        (progn
          (ramet-test-eventually (ramet-test-shows "ready" "sshd"))
          (funcall body sshd))
      (ramet-mode -1)
      (process-send-eof sshd)
      (ramet-test-eventually (not (process-live-p sshd))))))

(ramet-deftest ramet-loses-nothing-when-ssh-drops
  (ramet-test-over-ssh
   (lambda (sshd)
     (ramet-test-task "topic" "ask" "waiting")
     (ramet-new "draft")
     (insert "mine")
     (ramet-open "topic")
     (ramet-test-eventually (ramet-test-shows "May I" (current-buffer)))
     (let ((old (current-buffer)))
       (process-send-string sshd "\n")
       (ramet-test-eventually (not (buffer-live-p old))))
     (set-buffer (window-buffer))
     (should (ramet-test-shows "connection lost"))
     (ramet-test-eventually (ramet-test-shows "May I" (current-buffer)))
     (process-send-string nil "y\r")
     (ramet-test-eventually (ramet-test-shows "finished: ask" (current-buffer)))
     (should (string-search "unsaved" (ramet-test-run "ramet" "merge" "draft"))))))

(ramet-deftest ramet-works-on-files-that-tramp-reaches
  (ramet-test-over-ssh
   (lambda (_sshd)
     (let ((ramet-remote-prefix "/test:ramet-test:")
           (tramp-persistency-file-name nil))
       (add-to-list 'tramp-methods
                    `("test" (tramp-login-args (("-F" ,(ramet-test-path "ssh/ssh_config")) ("-e" "none") ("%h")))
                      ,@(cdr (assoc "ssh" tramp-methods))))
       (should (string-search "ramet-remote-prefix" (cadr (should-error (ramet-new "topic") :type 'user-error))))
       (find-file (concat ramet-remote-prefix buffer-file-name))
       (ramet-new "topic")
       (should (equal buffer-file-name (concat ramet-remote-prefix (ramet-test-path (ramet-test-in "topic" "cart.txt")))))
       (insert "mine")
       (should (string-search "unsaved" (cadr (should-error (ramet-merge) :type 'user-error))))
       (save-buffer)
       (save-window-excursion
         (ramet-shell)
         (process-send-string nil "echo in $RAMET_BRANCH\r")
         (ramet-test-eventually (ramet-test-shows "in topic" (current-buffer))))
       (ramet-test-run "ramet" "wait" "topic")
       (ramet-merge)
       (set-buffer (window-buffer))
       (should (equal buffer-file-name (concat ramet-remote-prefix (ramet-test-path "shop/cart.txt"))))
       (should (ramet-test-shows "mine" (current-buffer)))
       (tramp-cleanup-all-buffers)))))

;;; ramet-tests.el ends here
