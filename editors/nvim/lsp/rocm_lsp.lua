---@brief
---
--- Marks and fixes the Python that breaks or silently changes on AMD GPUs. It runs beside your
--- usual Python server.
---
--- ```lua
--- vim.lsp.config('rocm_lsp', { settings = { ['rocm-lsp'] = { gpus = { 'MI300X' } } } })
--- vim.lsp.enable('rocm_lsp')
--- ```
---
--- `:LspRocmCheckWorkspace` also checks the files that are not open, and `:LspRocmPlan` says
--- whether the project's commands run.

local TITLE = 'Diagnostics'

local function has_quickfix_list()
  return vim.fn.getqflist({ title = 0 }).title == TITLE
end

--- A quickfix list is a copy, so make it again while it is the current one.
local function follow_diagnostics()
  local is_due = false
  vim.api.nvim_create_autocmd('DiagnosticChanged', {
    group = vim.api.nvim_create_augroup('rocm_lsp.quickfix', {}),
    callback = function()
      if is_due then
        return
      end
      is_due = true
      vim.defer_fn(function()
        is_due = false
        if has_quickfix_list() then
          vim.diagnostic.setqflist({ title = TITLE, open = false })
        end
      end, 200)
    end,
  })
end

local function list_findings(err)
  local codes = vim.lsp.protocol.ErrorCodes
  if not err then
    vim.diagnostic.setqflist({ title = TITLE })
    follow_diagnostics()
  elseif err.code ~= codes.RequestCancelled and err.code ~= codes.RequestFailed then
    -- The server has spoken of those two itself.
    vim.notify('rocm-lsp: ' .. err.message, vim.log.levels.ERROR)
  end
end

---@type vim.lsp.Config
return {
  cmd = { 'rocm-lsp', 'server' },
  -- The server passes over the files of these types that it has no reader for.
  filetypes = {
    'python',
    'requirements',
    'toml',
    'cfg',
    'dosini',
    'yaml',
    'yaml.docker-compose',
    'dockerfile',
    'sh',
    'bash',
    'cuda',
    'cpp',
    'c',
    'cmake',
  },
  root_markers = { 'rocm-lsp.toml', 'pyproject.toml', 'setup.py', 'setup.cfg', '.git' },
  on_attach = function(client, bufnr)
    vim.api.nvim_buf_create_user_command(bufnr, 'LspRocmCheckWorkspace', function()
      local params = { command = 'rocm-lsp.checkWorkspace' }
      client:request('workspace/executeCommand', params, list_findings, bufnr)
    end, { desc = 'Check every file, and put the findings in the quickfix list' })
    vim.api.nvim_buf_create_user_command(bufnr, 'LspRocmPlan', function()
      local params = { command = 'rocm-lsp.showPlan', arguments = { vim.uri_from_bufnr(bufnr) } }
      client:request('workspace/executeCommand', params, function() end, bufnr)
    end, { desc = "Show whether the project's commands run on ROCm" })
  end,
}
