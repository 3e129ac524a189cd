-- A plugin for Flux's job shell, which runs once in each pod of each job. A job whose tasks run under the agent's wrapper
-- only gets some defaults. For any other, such as one that a launcher submits, this gives the tasks their own pod's
-- variables, and tells the agent when they start and end. agent/guests.ts is the other side of these files:
--   flux-mode        The MiniCluster's mode.
--   flux-pod         This pod's name.
--   flux-variables   For each variable that differs from the lead's: its name, when to replace it, and both values.
--   flux-stopped     A line for each job that is being stopped, or the line `all`.
--   flux-events      A pipe that takes a line for each start and each end.
local function read(path)
  local file = io.open(path)
  if not file then return nil end
  local text = file:read("*a")
  file:close()
  return text
end

local shared = read(debug.getinfo(1, "S").source:match("^@(.*)/") .. "/shared-path")
local state = shared .. "/muster"
local mode = read(state .. "/flux-mode")
local command = shell.info.jobspec.tasks[1].command
local is_instance = command[1]:match("flux$") and (command[2] == "broker" or command[2] == "start")
-- `muster submit --into` sets this option.
local is_followed = shell.options["muster-result"] ~= nil
local has_result = is_followed or mode ~= "interactive"

local function set_default(option, value)
  if shell.options[option] == nil then shell.options[option] = value end
end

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
local view_pmix = shared .. "/view/lib/flux/shell/plugins/pmix.so"
if tostring(shell.options.pmi):match("pmix") and io.open(view_pmix) then plugin.load(view_pmix) end
-- Flux would end a job 30 seconds after its first task has ended, even with success.
if has_result then set_default("exit-timeout", "none") end

if command[1] == state .. "/bin/task" then return end

local job, uri, has_failed

local function tell_agent(...)
  local pipe = io.open(state .. "/flux-events", "a")
  if not pipe then return end
  pipe:write(table.concat({ ... }, "\t") .. "\n")
  pipe:close()
end

local function is_stopped()
  for line in (read(state .. "/flux-stopped") or ""):gmatch("[^\n]+") do
    if line == "all" or line == job then return true end
  end
end

-- A value that was changed after the hooks, as by a launcher script, is left alone.
local function use_own_variables()
  local text, at = read(state .. "/flux-variables") or "", 1
  local function next_field()
    local stop = text:find("\0", at, true)
    local field = text:sub(at, stop - 1)
    at = stop + 1
    return field
  end
  while at <= #text do
    local name, rule, leads, own = next_field(), next_field(), next_field(), next_field()
    if rule == "always" or shell.getenv(name) == (rule == "equal" and leads or nil) then shell.setenv(name, own) end
  end
end

local function quote(word)
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

local function output_of(line)
  local pipe = io.popen(line .. " </dev/null 2>/dev/null")
  local text = pipe:read("*a")
  pipe:close()
  return text
end

-- The agent installs this helper if the jobs share the working directory. agent/job-steps.ts is the other side.
local step_helper = read(state .. "/bin/step") and quote(state .. "/bin/step")
local pid = read("/proc/self/stat"):match("%d+")

-- Flux signals the shell's whole process group when it ends a job, and the files of such a job must arrive too.
local function await_files(edge)
  if not step_helper then return end
  local line = "trap '' HUP INT QUIT TERM USR1 USR2 ALRM XCPU; exec %s %s %s %.0f"
  local answer = output_of(line:format(step_helper, edge, pid, shell.info.jobid))
  if answer ~= "" then shell.die("the pods could not share the working directory") end
end

-- A folder that has come with the job's files may have come too late for this shell to enter it.
local function lacks(folder)
  if not io.open(folder) then return true end
  return step_helper and output_of("[ . -ef /tmp ] && [ ! . -ef " .. quote(folder) .. " ] && echo yes") ~= ""
end

local function start_shell()
  if is_stopped() then shell.die("the work is being stopped, so no job can start") end
  await_files("begin")
  -- Flux would run the work in /tmp instead.
  local folder = shell.info.jobspec.attributes.system.cwd
  if mode ~= "interactive" and folder and lacks(folder) then
    shell.die("the working directory " .. folder .. " does not exist in pod " .. read(state .. "/flux-pod"))
  end
  use_own_variables()
end

local function start_task()
  -- Older versions of Flux give the job's id to its tasks alone.
  job, uri = task.getenv("FLUX_JOB_ID"), task.getenv("FLUX_URI")
  task.setenv("MUSTER_TASK", tostring(task.info.rank))
  task.setenv("MUSTER_TASKS", tostring(shell.info.ntasks))
  task.setenv("MUSTER_LOCAL_TASK", tostring(task.info.localid))
end

local function show_task()
  tell_agent("started", task.info.pid, pid, task.getenv("PMI_FD") or "", job, uri, task.info.rank)
end

-- A task that Flux has killed, as after MPI_Abort or a time limit, is not the one that failed.
local function has_fatal_exception()
  local text = output_of("FLUX_URI=" .. quote(uri) .. " flux job eventlog " .. quote(job))
  return text:match(" exception [^\n]*severity=0")
end

local function end_task()
  local status = task.info.wait_status
  local code = status % 128 == 0 and math.floor(status / 256) or 128 + status % 128
  local is_first_failure = code ~= 0 and not (has_failed or is_instance or is_stopped()) and has_result
  has_failed = has_failed or is_first_failure
  if is_first_failure and is_followed then
    shell.log("muster: task " .. task.info.rank .. " in pod " .. read(state .. "/flux-pod") .. " ended with " .. code)
  end
  local ends_job = is_first_failure and not has_fatal_exception()
  tell_agent("ended", task.info.pid, code, task.info.rank, ends_job and shell.info.ntasks or 0)
end

-- Tasks that were stopped may all have exited with 0. The first shell is the last to end, and fails the job.
local function end_shell()
  await_files("end")
  if shell.info.rank == 0 and is_stopped() then shell.die("the job's tasks were stopped") end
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
