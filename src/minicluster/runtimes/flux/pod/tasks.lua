-- A plugin for Flux's job shell, which runs once in each pod of each job. A job whose tasks run under task.sh only has
-- its output sent to the collector. For any other job, such as one that a launcher submits, this does the work of
-- task.sh: it gives tasks their own pod's variables, shows them to the supervisor, and tells the lead of a failure.
local files = debug.getinfo(1, "S").source:match("^@(.*)/")

local function read(path)
  local file = io.open(path)
  if not file then return nil end
  local text = file:read("*a")
  file:close()
  return text
end

local function write(path, text)
  local file = io.open(path, "w")
  if not file then return end
  file:write(text)
  file:close()
end

local function setting(name)
  return read(files .. "/setting." .. name)
end

local function set_default(option, value)
  if shell.options[option] == nil then shell.options[option] = value end
end

local state = setting("base") .. "/muster"
local command = shell.info.jobspec.tasks[1].command
local is_wrapped = command[3] == files .. "/task.sh" and command[4] == "task"
local is_instance = command[1]:match("flux$") and (command[2] == "broker" or command[2] == "start")
-- `muster submit --into` sets this option.
local is_followed = shell.options["muster-result"] ~= nil
local has_result = is_followed or (setting("mode") ~= "interactive" and not setting("remote"))

local function asks_for_gpus(resources)
  for _, resource in ipairs(resources or {}) do
    if resource.type == "gpu" or asks_for_gpus(resource.with) then return true end
  end
end

-- The core numbers in the resource set are only a count. Binding tasks to them would put all the pods of one node on
-- the same few cores.
set_default("cpu-affinity", "off")
-- Flux would hide the pod's GPUs from a job that asks for none.
if not asks_for_gpus(shell.info.jobspec.resources) then set_default("gpu-affinity", "off") end
-- Spack gives flux-pmix a prefix of its own, in which Flux does not look.
local view_pmix = setting("base") .. "/view/lib/flux/shell/plugins/pmix.so"
if tostring(shell.options.pmi):match("pmix") and io.open(view_pmix) then plugin.load(view_pmix) end
-- Flux would end a job 30 seconds after its first task has ended, even with success.
if has_result then set_default("exit-timeout", "none") end

if is_wrapped then
  -- The job's first shell writes all of its output. Flux's own way, through its key-value store, is far slower.
  if shell.get_rankinfo(0).broker_rank == 0 then
    shell.options.output = { stdout = { type = "file", path = state .. "/output" } }
  end
  return
end

-- Returns the stage and the value of each variable in a list. environment.sh has the format, and the rule below.
local function parse_exports(list)
  local exports = {}
  for stage, name, value in (list or ""):gmatch("(%d) ([%w_]+)=([^\030]*)\030") do
    exports[name] = exports[name] or { stage = stage, value = value }
  end
  return exports
end

local function use_own_exports()
  local on_lead = parse_exports(shell.getenv("MUSTER_LEAD_EXPORTS"))
  for name, own in pairs(parse_exports(read(state .. "/exports"))) do
    local lead, value = on_lead[name], shell.getenv(name)
    local is_leads = lead and own.stage >= lead.stage and value == lead.value
    if own.stage == "3" or is_leads or (next(on_lead) and not lead and not value) then shell.setenv(name, own.value) end
  end
  if not is_instance then shell.unsetenv("MUSTER_LEAD_EXPORTS") end
end

local function quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

local job, uri, has_failed

local function task_files()
  return state .. "/tasks/" .. task.info.pid
end

local function is_stopped()
  return read(state .. "/tasks/stopped") or (job and read(state .. "/tasks/stopped-" .. job))
end

local function start_shell()
  if is_stopped() or read(state .. "/leaving") then shell.die("the work is being stopped, so no job can start") end
  write(state .. "/used", "")
  use_own_exports()
end

local function start_task()
  -- Older versions of Flux give the job's id to its tasks alone.
  job, uri = task.getenv("FLUX_JOB_ID"), task.getenv("FLUX_URI")
  task.setenv("MUSTER_TASK", tostring(task.info.rank))
  task.setenv("MUSTER_TASKS", tostring(shell.info.ntasks))
  task.setenv("MUSTER_LOCAL_TASK", tostring(task.info.localid))
end

-- stop.sh has the format of the file.
local function show_task()
  local holder = read("/proc/self/stat"):match("%d+")
  local fields = { task.info.pid, holder, task.getenv("PMI_FD") or "-", job, uri }
  write(task_files() .. ".task", table.concat(fields, " ") .. "\n")
end

local function end_task()
  if read(task_files() .. ".stop") then return end
  os.remove(task_files() .. ".task")
  local status = task.info.wait_status
  if status == 0 or has_failed or is_instance or not has_result then return end
  has_failed = true
  local code = status % 128 == 0 and math.floor(status / 256) or 128 + status % 128
  if is_followed then
    local pod = parse_exports(read(state .. "/exports")).MUSTER_POD_NAME
    shell.log("muster: task " .. task.info.rank .. " in pod " .. (pod and pod.value or "?") .. " ended with " .. code)
  end
  local words = { "/bin/bash", "-p", files .. "/job-event.sh", "failed", job, uri, task.info.rank, code, shell.info.ntasks }
  for at, word in ipairs(words) do words[at] = quote(word) end
  os.execute(table.concat(words, " ") .. " </dev/null >/dev/null 2>&1")
end

-- Tasks that were stopped may all have exited with 0. The first shell is the last to end, and fails the job.
local function end_shell()
  if shell.info.rank == 0 and (is_stopped() or read(state .. "/leaving")) then shell.die("the job's tasks were stopped") end
end

plugin.register({
  name = "muster",
  handlers = {
    { topic = "shell.init", fn = start_shell },
    { topic = "task.init", fn = start_task },
    { topic = "task.fork", fn = show_task },
    { topic = "task.exit", fn = end_task },
    { topic = "shell.exit", fn = end_shell },
  },
})
