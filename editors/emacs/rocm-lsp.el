;;; rocm-lsp.el --- Mark and fix Python that breaks on AMD GPUs  -*- lexical-binding: t; -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "29.1"))
;; Keywords: languages, tools
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Eglot runs one server per buffer, so there are two ways in:
;;
;; - `rocm-lsp-use-eglot' makes rocm-lsp Eglot's server for Python, alone or
;;   together with others through the multiplexer `rass'.
;; - `rocm-lsp-flymake-mode' runs "rocm-lsp check" beside whatever Eglot does,
;;   also in requirements, Dockerfiles and other project files.

;;; Code:

(require 'compile)
(require 'eglot)
(require 'flymake)
(require 'project)

(defgroup rocm-lsp nil
  "Mark and fix Python that breaks on AMD GPUs."
  :group 'tools)

(defcustom rocm-lsp-program "rocm-lsp"
  "The name or path of the program."
  :type 'string
  :risky t)

;;;; Eglot

(defconst rocm-lsp--rass-preset
  (expand-file-name "rass_preset.py" (file-name-directory (or load-file-name buffer-file-name))))

;;;###autoload
(defun rocm-lsp-use-eglot (&rest other-servers)
  "Make Eglot run rocm-lsp for Python, together with OTHER-SERVERS.
Each is a command line, such as (\"ruff\" \"server\").  They need the
multiplexer `rass', and the first is the main one."
  (let ((ours (list rocm-lsp-program "server")))
    (add-to-list 'eglot-server-programs
                 (cons '(python-mode python-ts-mode)
                       (if other-servers
                           `("rass" ,rocm-lsp--rass-preset
                             ,@(mapcan (lambda (server) (cons "--" (copy-sequence server)))
                                       (append other-servers (list ours))))
                         ours)))))

(defun rocm-lsp--served-by-eglot-p ()
  "Whether Eglot already shows our findings in this buffer."
  (when-let* ((server (and (eglot-managed-p) (eglot-current-server)))
              (process (jsonrpc--process server)))
    (member rocm-lsp-program
            (or (process-get process 'remote-command) (process-command process)))))

(defconst rocm-lsp--told-errors '(-32800 -32803)
  "The codes of a cancelled and a failed check, which the server reports itself.")

(defvar rocm-lsp--listing-timer nil)

(defun rocm-lsp--refresh-listings ()
  "Bring the visible lists of a project's diagnostics up to date."
  (dolist (window (window-list-1 nil nil t))
    (with-current-buffer (window-buffer window)
      (when (derived-mode-p 'flymake-project-diagnostics-mode)
        (revert-buffer)))))

(defun rocm-lsp--follow-closed-files (_server method &rest _)
  "Refresh the lists soon if METHOD brings diagnostics.
Flymake does so only for a buffer's own."
  (when (and (eq method 'textDocument/publishDiagnostics)
             (not (memq rocm-lsp--listing-timer timer-list)))
    (setq rocm-lsp--listing-timer (run-at-time 0.3 nil #'rocm-lsp--refresh-listings))))

;;;###autoload
(defun rocm-lsp-check-workspace ()
  "Check every file of the project, open or not, and list the findings.
Where Eglot does not run rocm-lsp, this compiles with \"rocm-lsp check\"."
  (interactive)
  (if (rocm-lsp--served-by-eglot-p)
      (let ((source (current-buffer)))
        (advice-add 'eglot-handle-notification :after #'rocm-lsp--follow-closed-files)
        (message "rocm-lsp: Checking the workspace...")
        (jsonrpc-async-request
         (eglot-current-server) :workspace/executeCommand '(:command "rocm-lsp.checkWorkspace")
         :timeout nil
         :success-fn (lambda (_summary)
                       (when (buffer-live-p source)
                         (with-current-buffer source (flymake-show-project-diagnostics))))
         :error-fn (lambda (failure)
                     (unless (memq (plist-get failure :code) rocm-lsp--told-errors)
                       (message "rocm-lsp: %s" (plist-get failure :message))))))
    (let ((default-directory (project-root (project-current t))))
      (compilation-start
       (concat (shell-quote-argument rocm-lsp-program) " check --output-format concise")))))

;;;###autoload
(defun rocm-lsp-plan ()
  "Show whether the project's commands run on ROCm, and how to install it."
  (interactive)
  (let ((default-directory (project-root (project-current t))))
    (compilation-start (concat (shell-quote-argument rocm-lsp-program) " plan"))))

;;;; Flymake

(defvar-local rocm-lsp--process nil
  "The latest check of this buffer.")

(defun rocm-lsp--arguments (&rest options)
  "The arguments that check this buffer's text with OPTIONS."
  `("check" ,@options "--stdin-filename" ,(file-local-name (or buffer-file-name "buffer.py"))))

(defun rocm-lsp--position (location)
  "The position of LOCATION, whose row and column count from 1."
  (save-excursion
    (goto-char (point-min))
    (forward-line (1- (plist-get location :row)))
    (min (line-end-position) (+ (point) (1- (plist-get location :column))))))

(defun rocm-lsp--diagnostic (finding)
  "FINDING as a Flymake diagnostic of this buffer."
  (without-restriction
    (flymake-make-diagnostic
     (current-buffer)
     (rocm-lsp--position (plist-get finding :location))
     (rocm-lsp--position (plist-get finding :end_location))
     (if (member (plist-get finding :verdict) '("breaks" "differs")) :warning :note)
     (format "rocm-lsp [%s]: %s" (plist-get finding :code) (plist-get finding :message)))))

(defun rocm-lsp--report (output errors report)
  "Pass the findings in the buffer OUTPUT to REPORT, or else the text in ERRORS."
  (let ((findings (with-current-buffer output
                    (ignore-errors
                      (json-parse-string (buffer-string) :object-type 'plist :array-type 'list))))
        (complaint (with-current-buffer errors (string-trim (buffer-string)))))
    ;; Not a `:panic', which would turn the backend off until Flymake is restarted.
    (when (> (process-exit-status rocm-lsp--process) 1)
      (message "%s" complaint))
    (funcall report
             (mapcar #'rocm-lsp--diagnostic
                     ;; Syntax errors are for the buffer's own checker.
                     (seq-remove (lambda (each) (equal (plist-get each :name) "syntax-error"))
                                 findings)))))

(defun rocm-lsp-flymake (report &rest _)
  "A Flymake backend that passes the findings of \"rocm-lsp check\" to REPORT."
  (when-let* ((obsolete rocm-lsp--process))
    (setq rocm-lsp--process nil)
    (delete-process obsolete))
  (cond
   ((rocm-lsp--served-by-eglot-p) (funcall report nil))
   ((not (executable-find rocm-lsp-program t)) (error "Cannot find %s" rocm-lsp-program))
   (t (rocm-lsp--check report))))

(defun rocm-lsp--check (report)
  "Start a check of this buffer that ends in a call of REPORT."
  (let* ((source (current-buffer))
         (output (generate-new-buffer " *rocm-lsp*"))
         (errors (generate-new-buffer " *rocm-lsp errors*"))
         (sentinel
          (lambda (process _event)
            (unless (process-live-p process)
              (unwind-protect
                  (when (buffer-live-p source)
                    (with-current-buffer source
                      (when (eq process rocm-lsp--process)
                        (rocm-lsp--report output errors report))))
                (let ((kill-buffer-query-functions nil))
                  (mapc #'kill-buffer (list output errors))))))))
    (setq rocm-lsp--process
          (make-process :name "rocm-lsp" :buffer output :stderr errors :sentinel sentinel
                        :command (cons rocm-lsp-program
                                       (rocm-lsp--arguments "--output-format" "json"))
                        :coding 'utf-8-unix :connection-type 'pipe :noquery t :file-handler t))
    (without-restriction
      (process-send-region rocm-lsp--process (point-min) (point-max)))
    (process-send-eof rocm-lsp--process)))

(defun rocm-lsp--join-flymake ()
  "Add our backend.  Eglot replaces the list whenever it takes a buffer over."
  (add-hook 'flymake-diagnostic-functions #'rocm-lsp-flymake nil t)
  (flymake-mode))

;;;###autoload
(define-minor-mode rocm-lsp-flymake-mode
  "Show rocm-lsp's findings through Flymake, beside those of any other checker."
  :lighter nil
  (cond (rocm-lsp-flymake-mode
         (add-hook 'eglot-managed-mode-hook #'rocm-lsp--join-flymake nil t)
         (rocm-lsp--join-flymake))
        (t
         (remove-hook 'eglot-managed-mode-hook #'rocm-lsp--join-flymake t)
         (remove-hook 'flymake-diagnostic-functions #'rocm-lsp-flymake t)
         (when flymake-mode (flymake-mode)))))

(defconst rocm-lsp--project-files
  (rx (or (seq (or "requirements" "constraints") (* (not "/")) (? "/" (+ (not "/")))
               "." (or "txt" "in"))
          (seq "/" (or "pyproject.toml" "setup.cfg" "CMakeLists.txt"))
          (seq (or "Dockerfile" "Containerfile" ".dockerfile") (* (not "/")))
          (seq "." (or "yml" "yaml" "sbatch" "slurm" "pbs"
                       "cu" "cuh" "cpp" "cc" "cxx" "h" "hpp")))
      string-end)
  "Matched by name, since Emacs has no mode of its own for most of them.")

(defun rocm-lsp--turn-on ()
  "Turn `rocm-lsp-flymake-mode' on if rocm-lsp reads files like this one."
  (when (and buffer-file-name
             (or (derived-mode-p 'python-base-mode 'sh-base-mode)
                 (string-match-p rocm-lsp--project-files buffer-file-name)))
    (rocm-lsp-flymake-mode)))

;;;###autoload
(define-globalized-minor-mode global-rocm-lsp-flymake-mode
  rocm-lsp-flymake-mode rocm-lsp--turn-on)

;;;; Fixes

;;;###autoload
(defun rocm-lsp-fix-buffer ()
  "Apply all safe fixes to this buffer."
  (interactive "*")
  (let ((arguments (rocm-lsp--arguments "--fix"))
        (input (make-temp-file "rocm-lsp"))
        (fixed (generate-new-buffer " *rocm-lsp*")))
    (unwind-protect
        (without-restriction
          (let ((coding-system-for-read 'utf-8-unix)
                (coding-system-for-write 'utf-8-unix))
            (write-region nil nil input nil 'quietly)
            (unless (and (memq (apply #'process-file rocm-lsp-program input (list fixed nil) nil
                                      arguments)
                               '(0 1))
                         (or (> (buffer-size fixed) 0) (zerop (buffer-size))))
              (user-error "Nothing was fixed; run \"rocm-lsp check\" to see why")))
          (if (equal (buffer-string) (with-current-buffer fixed (buffer-string)))
              (message "rocm-lsp: No safe fix was applied; \"rocm-lsp check\" lists the others")
            (replace-buffer-contents fixed)))
      (delete-file input)
      (kill-buffer fixed))))

(provide 'rocm-lsp)
;;; rocm-lsp.el ends here
